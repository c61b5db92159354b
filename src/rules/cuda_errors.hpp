#pragma once

#include "rules/rules.hpp"

namespace gpuready {

// A failed call of the CUDA Driver API, with the cause, owner and fix that data/cuda-errors.toml gives its number.
Finding finding_for_cuda_error(const Case& context, const Missing& error, const std::string& subject);

// `file` is a link stub. `is_opened` says whether the job would get it rather than the driver.
Finding finding_for_stub(const Case& context, const LibraryChoice& file, bool is_opened);

}  // namespace gpuready
