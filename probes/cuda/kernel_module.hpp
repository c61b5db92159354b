#pragma once

#include "base/files.hpp"
#include "collect/probe.hpp"
#include "probes/cuda/facts.hpp"

namespace gpuready::cuda {

// What /proc, /sys and /dev tell without libcuda. No device is opened.
CudaFacts read_kernel_module(Files& files, const Request& request);

}  // namespace gpuready::cuda
