#pragma once

#include "collect/benchmark.hpp"
#include "probes/cuda/facts.hpp"

namespace gpuready {

// On one device, with cuBLAS if one works here, and otherwise with gpuready's own kernel. Throws CallFailed.
void time_cuda(const Driver& driver, const CudaDevice& device, const BenchOrder& order, Reporter& reporter);

}  // namespace gpuready
