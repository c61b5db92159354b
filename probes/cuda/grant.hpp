#pragma once

#include "base/shared_library.hpp"
#include "collect/grants.hpp"
#include "probes/cuda/facts.hpp"

namespace gpuready {

// Whether this process can open GPUs beyond its grant. Ask before cuInit.
bool is_cuda_unconfined(const SharedLibrary& library, const CudaFacts& facts, const Request& request,
                        Reporter& reporter);

Reach cuda_reach(const CudaFacts& facts, const Variables& variables, bool is_unconfined);

}  // namespace gpuready
