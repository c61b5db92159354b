// What Slurm tells a job about itself.
#pragma once

#include "facts/host.hpp"

namespace gpuready {

inline bool in_job(const Variables& variables) { return variables.has("SLURM_JOB_ID"); }

// Under srun. The batch script and salloc's shell have numbers from the top of the range, if any.
inline bool in_step(const Variables& variables) {
  return in_job(variables) && parse_number(variables["SLURM_STEP_ID"]).value_or(-1) >= 0;
}

// The GPUs that Slurm gave this script or task on this node.
struct Grant {
  std::size_t count = 0;
  // By the node's numbering. Empty where Slurm does not say, as with --gpu-bind=none.
  std::vector<int> own;
  // With those of the whole job, where they are known.
  std::vector<int> allowed;
};

Grant grant_of(const Variables& variables);

// Set where Slurm does not count GPUs, and a job has those of its nodes.
inline constexpr const char* whole_nodes_variable = "GPUREADY_WHOLE_NODES";

inline bool is_about_job(std::string_view variable) {
  return variable.starts_with("SLURM") || variable == whole_nodes_variable;
}

// In a job that may use only what Slurm granted.
inline bool is_held_to_grant(const Variables& variables) {
  return in_job(variables) && (variables[whole_nodes_variable] != "1" || grant_of(variables).count > 0);
}

// Without device cgroups such a job still sees the node's GPUs, which are other people's.
inline bool in_job_without_gpus(const Variables& variables) {
  return is_held_to_grant(variables) && grant_of(variables).count == 0;
}

// Whether a vendor's mask names only what Slurm itself may have put there.
bool keeps_to_grant(const Variables& variables, const std::string& mask_name);

}  // namespace gpuready
