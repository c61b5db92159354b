// What `job` asks for, and whether that job could run.
#pragma once

#include "judge/report.hpp"
#include "probes/slurm/model/job_plan.hpp"

namespace gpuready {

struct JobChoice {
  // Nothing if no GPU type is left. The report then fails.
  std::optional<JobPlan> plan;
  Report report;
};

JobChoice choose_job(const JobSetting& setting);

// Adds the command and its software, on the GPU that was chosen, to the report of the choice.
Report judge_job(const JobSetting& setting, const JobPlan& plan, Report report);

}  // namespace gpuready
