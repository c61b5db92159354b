#pragma once

#include <functional>

#include "probes/cuda/driver_api.hpp"

namespace gpuready::cuda {

// Runs the matmul on every multiprocessor of one device, in a context that is released before it returns.
// `on_result` hears the trial before that release, which can hang.
void run_matmul(const Driver& driver, const CudaDevice& device, std::uint64_t seed,
                const std::function<void(const Trial&)>& on_result);

}  // namespace gpuready::cuda
