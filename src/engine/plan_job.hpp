#pragma once

#include "engine/observe.hpp"
#include "probes/slurm/model/job_plan.hpp"

namespace gpuready {

struct PlannedJob {
  Report report;
  // Empty if the job could not run.
  std::string script;
};

// Chooses a GPU type on which the command runs, and writes its script. The error says which option is wrong.
std::expected<PlannedJob, std::string> write_job(Order order, const JobOptions& options, const Strings& command);

}  // namespace gpuready
