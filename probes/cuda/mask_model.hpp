// CUDA_VISIBLE_DEVICES, read as the driver reads it. Where libcuda is present it decides, and this only explains.
#pragma once

#include "base/text.hpp"

namespace gpuready {

struct VisibleDevices {
  // Indices or UUID prefixes, in order.
  Strings items;
  // Why part of the value does not count, if any does not.
  std::string remark;
};

// `uuids` has one entry for each GPU that the process can reach, if that is known. An entry may be empty.
VisibleDevices read_visible_devices(std::string_view value, const std::optional<Strings>& uuids);

}  // namespace gpuready
