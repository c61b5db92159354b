#pragma once

#include <algorithm>

#include "facts/host.hpp"

namespace gpuready {

inline constexpr const char* amd_id = "amd";

// A GPU in the kernel's KFD topology. No variable applies.
struct KfdGpu {
  PciAddress address;
  // "gfx90a"
  std::string target;
  // "GPU-" and 16 hex digits.
  std::string uuid;
  int compute_units = 0;
  DeviceFile render_node;
  GPUREADY_FIELDS(address, target, uuid, compute_units, render_node)
};

struct HipDevice {
  int index = 0;
  std::string name;
  std::optional<PciAddress> address;
  GPUREADY_FIELDS(index, name, address)
};

struct RocmFacts {
  static constexpr const char* name = "rocm";

  // In the runtime's order.
  std::vector<KfdGpu> gpus;
  DeviceFile kfd;
  Observed<VendorLibrary> library;
  Observed<std::vector<HipDevice>> devices;
  GPUREADY_FIELDS(gpus, kfd, library, devices)

  // A partitioned GPU has its partition's number where the function would be.
  [[nodiscard]] const KfdGpu* gpu_at(std::optional<PciAddress> address) const {
    for (const auto& gpu : gpus) {
      if (address && std::tie(gpu.address.domain, gpu.address.bus, gpu.address.device) ==
                         std::tie(address->domain, address->bus, address->device))
        return &gpu;
    }
    return nullptr;
  }
};

// 9, 0 and 10 are gfx90a.
inline std::string gfx_name(int major, int minor, int stepping) {
  return formatted("gfx{}{:x}{:x}", major, minor, stepping);
}

// What HSA_OVERRIDE_GFX_VERSION makes every GPU claim to be. Nothing if it is unset or malformed.
inline std::optional<std::string> overridden_architecture(const Variables& variables) {
  std::vector<int> parts;
  for (const auto part : split(variables["HSA_OVERRIDE_GFX_VERSION"], '.'))
    parts.push_back(parse_number(part).value_or(-1));
  if (parts.size() != 3 || std::ranges::min(parts) < 0) return std::nullopt;
  return gfx_name(parts[0], parts[1], parts[2]);
}

}  // namespace gpuready
