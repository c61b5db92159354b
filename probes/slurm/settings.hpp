// What slurm.conf says, read where a job can read it without asking the controller.
#pragma once

#include <string>

namespace gpuready {

// True only if the whole configuration can be read, and names no GresTypes.
bool slurm_counts_no_gpus();

}  // namespace gpuready
