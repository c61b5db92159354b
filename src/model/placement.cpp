#include "model/placement.hpp"

#include "base/lists.hpp"
#include "model/plugins.hpp"
#include "model/vendor.hpp"

namespace gpuready {

const Locality* locality_of(const Case& seen, const Device& device) {
  const auto& topology = seen.node.topology;
  if (!topology || !*topology || !device.address) return nullptr;
  const PciAddress card{device.address->domain, device.address->bus, device.address->device, 0};
  return find_by((*topology)->devices, card, [](const Locality& locality) { return locality.card.address; });
}

std::vector<Device> mapped_devices(const Case& seen) {
  auto devices = visible_devices(seen);
  const auto& node = seen.node;
  const bool has_spoken =
      std::ranges::any_of(vendors(), [&](const Vendor& vendor) { return vendor.view(seen).has_spoken; });
  if (!devices.empty() || has_spoken) return devices;
  std::vector<PciAccelerator> cards(node.bus().begin(), node.bus().end());
  if (node.topology && *node.topology) cards = mapped((*node.topology)->devices, &Locality::card);
  for (const auto& card : cards) {
    const auto* model = model_with_id(card.vendor, after(card.id, ":"));
    const auto index = static_cast<int>(std::ranges::count(devices, card.vendor, &Device::vendor));
    devices.push_back({.vendor = card.vendor,
                       .index = index,
                       .name = model != nullptr ? model->name : card.id,
                       .card = index,
                       .address = card.address,
                       .confirmed = false});
  }
  return devices;
}

std::vector<Device> own_devices(const std::vector<Device>& devices, const Job& job) {
  const auto& rank = job.rank;
  if (!rank || devices.empty()) return devices;
  return {devices[static_cast<std::size_t>(rank->local) % devices.size()]};
}

std::vector<int> ranks_on(const Device& device, const std::vector<Device>& devices, int ranks) {
  std::vector<int> takers;
  for (auto rank = &device - devices.data(); rank < ranks; rank += std::ssize(devices))
    takers.push_back(static_cast<int>(rank));
  return takers;
}

std::string ranges_text(const std::vector<int>& numbers) {
  Strings ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(numbers[first])
                                   : formatted("{}-{}", numbers[first], numbers[last]));
  }
  return join(ranges, ",");
}

}  // namespace gpuready
