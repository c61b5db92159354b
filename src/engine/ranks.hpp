#pragma once

#include "collect/sharing.hpp"
#include "engine/order.hpp"

namespace gpuready {

// Nothing outside srun, mpirun and torchrun.
std::optional<Sharer> this_rank(const Job& job, std::chrono::system_clock::time_point started);

// The ranks of a node share a log. Of these things, it gives those that no other rank has said, and which this one
// must.
Strings claim_untold(const Order& order, Strings things);

}  // namespace gpuready
