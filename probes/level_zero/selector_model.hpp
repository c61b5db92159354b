// The grammar of ONEAPI_DEVICE_SELECTOR, which SYCL applies after the hierarchy and the mask.
#pragma once

#include "base/text.hpp"

namespace gpuready {

struct SelectorReading {
  // Why SYCL would refuse it. Empty if it would not.
  std::string error;
  // A value that it would accept instead, if one is evident.
  std::string meant;
  // Whether it leaves any of the Intel GPUs.
  bool selects_gpu = false;
};

// `devices` is how many Level Zero shows, if that is known.
SelectorReading read_device_selector(std::string_view value, std::optional<std::size_t> devices);

}  // namespace gpuready
