// ZE_AFFINITY_MASK and ZE_FLAT_DEVICE_HIERARCHY, read exactly as Intel's driver reads them.
#pragma once

#include "base/fields.hpp"
#include "base/text.hpp"

namespace gpuready {

GPUREADY_ENUM(Hierarchy, COMPOSITE, FLAT, COMBINED)
// `abort` and `segfault` end the process inside zeInit.
GPUREADY_ENUM(MaskOutcome, ok, no_devices, abort, segfault)

struct ExposedDevice {
  // Among the cards that the process may open.
  int card = 0;
  std::vector<int> tiles;
  bool operator==(const ExposedDevice&) const = default;
};

struct Exposure {
  MaskOutcome outcome = MaskOutcome::ok;
  std::vector<ExposedDevice> devices;
  // What the driver does not take as it is written, if anything.
  std::string remark;
};

// `tiles` has the number of tiles of each card. An unset mask is the same as an empty one.
Exposure apply_affinity_mask(std::string_view mask, Hierarchy hierarchy, const std::vector<int>& tiles);

// What its writer most likely meant, spelled so that the driver takes it that way. Empty means every device.
std::string meant_affinity_mask(std::string_view mask, Hierarchy hierarchy, const std::vector<int>& tiles);

}  // namespace gpuready
