// What Slurm tells a job about itself.
#pragma once

#include "facts/host.hpp"

namespace gpuready {

inline bool in_job(const Variables& variables) { return variables.has("SLURM_JOB_ID"); }

// Without device cgroups such a job still sees the node's GPUs, which are other people's.
inline bool in_job_without_gpus(const Variables& variables) {
  return in_job(variables) && !variables.has("SLURM_JOB_GPUS") && !variables.has("SLURM_STEP_GPUS") &&
         parse_number(variables["SLURM_GPUS_ON_NODE"]).value_or(0) == 0;
}

}  // namespace gpuready
