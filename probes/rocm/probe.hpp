#pragma once

#include "collect/probe.hpp"

namespace gpuready {

bool has_rocm(const Request& request);

// AMD's KFD topology, HIP's devices, and the matmul on each.
void collect_rocm(const Request& request, Reporter& reporter);

}  // namespace gpuready
