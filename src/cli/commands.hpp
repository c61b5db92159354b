#pragma once

#include "cli/console.hpp"
#include "cli/options.hpp"

namespace gpuready {

ExitCode run_check(const Options& options);
// In place of its report, from the watchdog.
ExitCode report_stalled_check(const Options& options, const std::string& trouble);
ExitCode run_run(const Options& options);
ExitCode run_survey(const Options& options);
ExitCode run_compare(const Options& options);
ExitCode run_bench(const Options& options);
ExitCode run_job(const Options& options);
ExitCode run_inspect(const Options& options);
ExitCode run_map(const Options& options);
ExitCode run_device(const Options& options);
ExitCode run_explain(const Options& options);

}  // namespace gpuready
