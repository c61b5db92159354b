// The devices of every vendor in one shape, numbered as a framework would number them.
#pragma once

#include "facts/snapshot.hpp"
#include "model/affinity_mask.hpp"
#include "model/tables.hpp"

namespace gpuready {

struct VendorNames {
  // The probe, and the key of its trials.
  std::string_view probe;
  Backend backend;
  std::string_view title;
  // What a device is called in reports, and in PyTorch.
  std::string_view noun;
  std::string_view torch_device;
  // The variable by which a job is kept to its devices.
  const char* mask;
  // A command that logs their load as CSV.
  std::string_view monitor;
};
const VendorNames& names_of(Vendor vendor);
// In the order of preference.
inline constexpr std::array all_vendors{Vendor::habana, Vendor::nvidia, Vendor::amd, Vendor::intel};

struct Device {
  Vendor vendor = Vendor::nvidia;
  int index = 0;
  std::string name;
  // Among all the vendor's cards in the node, by PCI address. For Gaudi, the module.
  int card = 0;
  std::vector<int> tiles{0};
  std::optional<PciAddress> address;
  // "gfx90a", "12.60". Empty for NVIDIA, or if it is unknown.
  std::string arch;
  // Graphics that come with the CPU: usable, but no reason to expect software for it.
  bool incidental = false;
  // The vendor's driver listed it. Otherwise it is worked out from sysfs and the masks.
  bool confirmed = true;

  // "GPU 0", "XPU 3".
  [[nodiscard]] std::string label() const;
};

std::vector<Device> visible_devices(const Snapshot& snapshot);

// The Intel cards that this process may open, and how the driver would present them.
struct IntelLayout {
  std::vector<int> tiles;
  // The ordinal of each among all cards.
  std::vector<int> cards;
  Hierarchy hierarchy = Hierarchy::FLAT;
};
IntelLayout intel_layout(const LevelZeroFacts& facts, const Variables& variables);
// `id` is that of the first card: Max cards are FLAT by default, and others COMPOSITE.
Hierarchy hierarchy_of(const Variables& variables, std::string_view id = "0bd5");

// The cards that HABANA_VISIBLE_MODULES leaves, in its order. Nothing if PyTorch would refuse the value.
std::optional<std::vector<GaudiCard>> visible_gaudi_cards(const GaudiFacts& facts, const Variables& variables);
// Those of them that a matmul may take, which in a job are only its own.
std::vector<GaudiCard> granted_gaudi_cards(const GaudiFacts& facts, const Variables& variables);

// By vendor and PCI device id, or null.
const GpuModel* model_with_id(Vendor vendor, std::string_view id);

}  // namespace gpuready
