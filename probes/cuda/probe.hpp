#pragma once

#include "collect/probe.hpp"

namespace gpuready {

// The kernel module, the toolkit, libcuda and its devices, and then the matmul on each.
void collect_cuda(const Request& request, Reporter& reporter);

}  // namespace gpuready
