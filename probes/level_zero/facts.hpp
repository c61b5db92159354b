#pragma once

#include "facts/host.hpp"

namespace gpuready {

inline constexpr const char* intel_id = "intel";

// An Intel GPU as the kernel shows it, or else as Level Zero's management interface does. No mask applies.
struct IntelCard {
  PciAddress address;
  // "0bd5"
  std::string id;
  // Unset where neither says.
  std::optional<int> tiles;
  DeviceFile render_node;
  GPUREADY_FIELDS(address, id, tiles, render_node)
};

// What zeDeviceGet returns: a card, or a tile.
struct ZeDevice {
  int index = 0;
  std::string name;
  std::string id;
  std::optional<PciAddress> address;
  std::vector<int> tiles;
  bool integrated = false;
  GPUREADY_FIELDS(index, name, id, address, tiles, integrated)
};

struct LevelZeroFacts {
  static constexpr const char* name = "level_zero";

  // By PCI address.
  std::vector<IntelCard> cards;
  Observed<VendorLibrary> loader;
  // The last number of the driver's release: 39122 for 26.27.39122.
  std::optional<int> driver_build;
  Observed<std::vector<ZeDevice>> devices;
  GPUREADY_FIELDS(cards, loader, driver_build, devices)
};

}  // namespace gpuready
