// Devices that work, and that someone else has just now.
#pragma once

#include "rules/rules.hpp"

namespace gpuready {

// What NVML said of the GPU that CUDA numbers so, or null.
const GpuHealth* health_of(const Case& context, int device);

// An NVIDIA GPU has refused a trial. Its compute mode and its processes say more than the error's number does.
void explain_refusal(const Case& context, const Trial& trial, Finding& finding);

// `findings` has one for each device of a vendor. A busy device is only a warning while another can be used.
void excuse_busy_devices(const Case& context, Findings& findings);

}  // namespace gpuready
