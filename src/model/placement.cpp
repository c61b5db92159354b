#include "model/placement.hpp"

#include "base/lists.hpp"

namespace gpuready {

std::optional<Rank> rank_of(const Variables& variables) {
  // The innermost launcher first. A batch script and an interactive shell have Slurm's variables too.
  const bool is_task = parse_number(variables["SLURM_STEP_ID"]) >= 0 && !variables.has("SLURM_PTY_PORT");
  const std::array launchers{std::pair("RANK", "LOCAL_RANK"),
                             std::pair("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"),
                             std::pair("PALS_RANKID", "PALS_LOCAL_RANKID"), std::pair("PMI_RANK", "MPI_LOCALRANKID"),
                             std::pair(is_task ? "SLURM_PROCID" : "", "SLURM_LOCALID")};
  for (const auto& [global_name, local_name] : launchers) {
    const auto global = parse_number(variables[global_name]);
    const auto local = parse_number(variables[local_name]);
    if (global >= 0 && local >= 0) return Rank{*global, *local, global_name};
  }
  return std::nullopt;
}

const Locality* locality_of(const Snapshot& snapshot, const Device& device) {
  const auto& topology = snapshot.node.topology;
  if (!topology || !*topology || !device.address) return nullptr;
  const PciAddress card{device.address->domain, device.address->bus, device.address->device, 0};
  return find_by((*topology)->devices, card, [](const Locality& locality) { return locality.card.address; });
}

std::vector<Device> mapped_devices(const Snapshot& snapshot) {
  auto devices = visible_devices(snapshot);
  const auto& node = snapshot.node;
  // Where a driver or a mask has had its say, no device means none.
  const bool has_spoken = (node.cuda && node.cuda->library && !node.cuda->gpu_files.empty()) ||
                          (node.level_zero && !node.level_zero->cards.empty()) ||
                          (node.rocm && !node.rocm->gpus.empty()) || (node.gaudi && !node.gaudi->cards.empty());
  if (!devices.empty() || has_spoken) return devices;
  auto cards = node.host && node.host->accelerators ? *node.host->accelerators : std::vector<PciAccelerator>{};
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

std::vector<Device> own_devices(const std::vector<Device>& devices, const Variables& variables) {
  const auto rank = rank_of(variables);
  if (!rank || devices.empty()) return devices;
  return {devices[static_cast<std::size_t>(rank->local) % devices.size()]};
}

std::vector<int> ranks_on(const Device& device, const std::vector<Device>& devices, int ranks) {
  std::vector<int> takers;
  for (auto rank = &device - devices.data(); rank < ranks; rank += std::ssize(devices))
    takers.push_back(static_cast<int>(rank));
  return takers;
}

LevelZeroFacts imagined_intel_node(int cards, int tiles) {
  LevelZeroFacts facts;
  for (int card = 0; card < cards; ++card)
    facts.cards.push_back(
        {.address = {.bus = static_cast<unsigned>(card) + 1}, .id = tiles == 1 ? "0bda" : "0bd5", .tiles = tiles});
  return facts;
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
