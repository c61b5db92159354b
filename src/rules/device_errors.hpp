#pragma once

#include "rules/rules.hpp"

namespace gpuready {

// These give a failure to the user where a setting of theirs can cause it, and otherwise leave it as it is.
void blame_memory_limit(const Case& context, Finding& finding);
void blame_mps(const Case& context, Finding& finding);
// `message` is the loader's, for a driver library that it refused.
void blame_for_loading(const Case& context, const std::string& message, Finding& finding);

// A failed call of the CUDA Driver API, with the cause, owner and fix that data/cuda-errors.toml gives its number.
Finding finding_for_cuda_error(const Case& context, const Missing& error, const std::string& subject);

// The same for any vendor.
Finding finding_for_error(const Case& context, Vendor vendor, const Missing& error, const std::string& subject);

// A device file that this process may not open, where it may open no other.
Finding finding_for_closed_device(const Case& context, const DeviceFile& file);

// The machine has that vendor's devices, and the library to reach them does not load.
Finding finding_for_missing_runtime(const Case& context, Vendor vendor, const std::string& library, const Missing& why);

// `file` is a link stub. `is_opened` says whether the job would get it rather than the driver.
Finding finding_for_stub(const Case& context, const LibraryChoice& file, bool is_opened);

}  // namespace gpuready
