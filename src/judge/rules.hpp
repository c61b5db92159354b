// The rules that hold for every vendor and scheduler.
#pragma once

#include "judge/context.hpp"
#include "judge/report.hpp"
#include "model/code_fit.hpp"

namespace gpuready {

using Rule = void(const Context& context, Findings& findings);

Rule judge_inputs, judge_workers, judge_matmul, judge_grant, judge_locality, judge_ranks, judge_presence, judge_records,
    judge_storage, judge_frameworks, judge_script, judge_launch, judge_container, judge_site_probes;
// These are given one TARGET at a time.
Rule judge_environments, judge_imports, judge_loading, judge_builds;
// It also draws the table, where what has already failed cannot run on any GPU.
std::vector<Column> judge_device_code(const Context& context, Findings& findings);

// The rules about software, against these GPUs.
Report judge_software(const Context& context, const Destination& destination);
// The same against each of the cluster's GPU types, which it marks in the report's destination.
Report judge_offers(const Context& context);

// For `run`: makes a warning of each failure that has not been seen to happen, and says what would have to be tried.
void pass_through_gate(const Context& context, Report& report);

// Parts of the rules above that others use.
void judge_host_compiler(const Subject& subject, Findings& findings);
// It fails only where the job is known to compile.
Finding about_compiler(const Subject& subject, const CompilerProblem& problem, Code code, const std::string& trouble,
                       std::string evidence, Fixes fixes);
Finding finding_of(const StatedFinding& stated);
// `reason` completes "PATH ...".
Finding unreadable_input(const std::string& path, const std::string& reason, const char* fix);
// Those of the command's imports that are sure to load the package.
Strings imports_that_load(const Subject& subject);
// The frameworks and programs for GPUs that the command is sure to load, or with `or_may` that it may.
Strings gpu_software(const Context& context, bool or_may);
// The command has software for GPUs, and no GPU.
std::optional<Finding> judge_cpu_run(const Context& context);
// "a100, l40s and v100".
std::string offers_text(const std::vector<Offer>& offers);
Fixes ways_to_ask(const std::vector<Offer>& offers);
// For a vendor whose code fits a GPU whole or not at all. `fit` is asked about each file.
CodeVerdict judge_whole_files(const Subject& subject, const std::function<Fit(const DeviceCode&)>& fit);

}  // namespace gpuready
