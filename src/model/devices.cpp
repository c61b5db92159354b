#include "model/devices.hpp"

#include <set>

#include "model/placement.hpp"
#include "model/plugins.hpp"

namespace gpuready {
namespace {

// Every address at which the node is known to have a card of that vendor.
std::set<PciAddress> card_addresses(const Node& node, const Vendor& vendor, const VendorView& view) {
  std::set<PciAddress> addresses;
  // Without sysfs, a driver may list its cards with an address of zero.
  const auto add = [&](PciAddress address) {
    if (address != PciAddress{}) addresses.insert({address.domain, address.bus, address.device, 0});
  };
  for (const auto& device : view.devices) add(device.address.value_or(PciAddress{}));
  for (const auto& card : node.bus()) {
    if (card.vendor == vendor.id) add(card.address);
  }
  std::ranges::for_each(view.cards, add, &Card::address);
  return addresses;
}

}  // namespace

std::string Device::label() const { return formatted("{} {}", vendor_named(vendor).noun, index); }

std::string Device::trial_label() const {
  const auto& maker = vendor_named(vendor);
  return has_own_number ? formatted("{} {} {}", maker.title, maker.card_noun, card) : label();
}

std::string Device::framework_name() const { return formatted("{}:{}", vendor_named(vendor).framework_device, index); }

std::vector<Device> visible_devices(const Case& seen) {
  std::vector<Device> devices;
  for (const auto& vendor : vendors()) {
    auto view = vendor.view(seen);
    const auto addresses = card_addresses(seen.node, vendor, view);
    for (auto& device : view.devices) {
      device.vendor = vendor.id;
      if (device.model.empty()) device.model = device.name;
      if (!device.has_own_number)
        device.card =
            device.address
                ? static_cast<int>(std::distance(addresses.begin(), addresses.upper_bound(*device.address))) - 1
                : device.index;
      if (device.detail.empty())
        device.detail = formatted("{} {}", vendor.card_noun, device.card) +
                        (vendor.masks_tiles ? " tile " + ranges_text(device.tiles) : "");
    }
    append(devices, view.devices);
  }
  return devices;
}

const Trial* trial_on(const Node& node, const Device& device) {
  const auto trials = node.trials.find(vendor_named(device.vendor).name);
  return trials == node.trials.end() ? nullptr : find_by(trials->second, device.trial_index(), &Trial::device);
}

const GpuModel* model_with_id(std::string_view vendor, std::string_view id) {
  return find_by(gpu_models(), true,
                 [&](const GpuModel& model) { return model.vendor == vendor && contains(model.ids, id); });
}

}  // namespace gpuready
