// Whether AMD's and Intel's device code runs on a GPU.
#pragma once

#include "model/code_fit.hpp"

namespace gpuready {

// The processor must match exactly, or be in a generic target's family; there is no compatibility by major.
// `xnack` is whether the process runs with HSA_XNACK=1.
Fit fit_bundles(const DeviceCode& code, const std::string& processor, bool xnack);

// SPIR-V counts as native: compiling it at the first launch is how SYCL normally works.
Fit fit_sycl(const DeviceCode& code, const std::string& ip_version);

}  // namespace gpuready
