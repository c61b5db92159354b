#pragma once

#include "cli/options.hpp"
#include "collect/sharing.hpp"

namespace gpuready {

// Nothing outside srun, mpirun and torchrun.
std::optional<Sharer> this_rank(const Options& options);

// The ranks of a node share a log. Of these things, it gives those that no other rank has said, and which this one
// must.
Strings claim_untold(const Options& options, Strings things);

}  // namespace gpuready
