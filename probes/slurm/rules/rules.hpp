// Slurm's rules, as its descriptor and `job` use them.
#pragma once

#include "judge/report.hpp"
#include "judge/script_rules.hpp"
#include "probes/slurm/model/job_request.hpp"
#include "probes/slurm/model/offers.hpp"

namespace gpuready {

// A script with its directives.
struct SbatchScript : ScriptCase {
  explicit SbatchScript(const ScriptCase& script);

  Header header;
  // With the options and variables that override the script.
  std::vector<Directives> jobs;

  // The directive with another value, as a fix. One that is on no line is given as an option.
  [[nodiscard]] Fix with_value(const Directive& directive, const std::string& value) const;
  [[nodiscard]] Fix adding(std::string_view option, std::string_view value) const;
};

void judge_script_form(const SbatchScript& script, Findings& findings);
void judge_script_values(const SbatchScript& script, Findings& findings);
void judge_script_request(const SbatchScript& script, Findings& findings);
void judge_slurm_commands(const SbatchScript& script, Findings& findings);
// What the directives of a script alone come to on the cluster.
Findings judge_directives(const Case& seen);

void judge_cluster(const Context& context, Findings& findings);
// An srun step can be left with fewer GPUs than its job, or with none.
std::optional<Finding> judge_step(const Context& context);
Report judge_survey(const std::vector<Visit>& visits, const SiteSettings& site);

}  // namespace gpuready
