#pragma once

#include "collect/probe.hpp"

namespace gpuready {

bool has_level_zero(const Request& request);

// Intel's cards and tiles, Level Zero's devices under the current mask, and the matmul on each tile.
void collect_level_zero(const Request& request, Reporter& reporter);

}  // namespace gpuready
