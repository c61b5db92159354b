// The devices of every vendor in one shape, numbered as a framework would number them.
#pragma once

#include "facts/case.hpp"
#include "model/tables.hpp"

namespace gpuready {

struct Device {
  std::string vendor;
  int index = 0;
  std::string name;
  // The name under which it is stored, if that is another.
  std::string model;
  // Among all the vendor's cards in the node, by PCI address, unless it has a number of its own.
  int card = 0;
  bool has_own_number = false;
  std::vector<int> tiles{0};
  std::optional<PciAddress> address;
  std::string uuid;
  // One of these two says what code it runs: "8.0", or "gfx90a" and "12.60".
  Capability capability;
  std::string arch;
  // What it really is, where a variable has changed `arch`.
  std::optional<std::string> real_arch;
  // What the head of a report says of it, between its name and its address.
  std::string detail;
  // Graphics that come with the CPU: usable, but no reason to expect software for it.
  bool incidental = false;
  // The vendor's driver listed it. Otherwise it is worked out from sysfs and the masks.
  bool confirmed = true;

  // "GPU 0", "XPU 3".
  [[nodiscard]] std::string label() const;
  // The same, or "Gaudi module 2", as its trial is told.
  [[nodiscard]] std::string trial_label() const;
  [[nodiscard]] int trial_index() const { return has_own_number ? card : index; }
  // "cuda:0".
  [[nodiscard]] std::string framework_name() const;
};

std::vector<Device> visible_devices(const Case& seen);
// Null if it has had none.
const Trial* trial_on(const Node& node, const Device& device);
// By vendor and PCI device id, or null.
const GpuModel* model_with_id(std::string_view vendor, std::string_view id);

}  // namespace gpuready
