#include "model/devices.hpp"

#include <set>

#include "base/lists.hpp"
#include "facts/allocation.hpp"
#include "model/rocm_masks.hpp"

namespace gpuready {
namespace {

using Devices = std::vector<Device>;

void add_nvidia(const Snapshot& snapshot, Devices& devices) {
  const auto& cuda = snapshot.node.cuda;
  if (!cuda || !cuda->devices) return;
  for (const auto& device : *cuda->devices)
    devices.push_back({.index = device.index, .name = device.name, .address = device.address});
}

Device intel_device(int index, std::string_view id) {
  const auto* model = model_with_id(Vendor::intel, id);
  return {.vendor = Vendor::intel,
          .index = index,
          .name = model != nullptr ? model->name : "Intel GPU",
          .arch = model != nullptr ? model->arch : "",
          .incidental = model == nullptr};
}

void add_intel(const Snapshot& snapshot, Devices& devices) {
  if (!snapshot.node.level_zero) return;
  const auto& facts = *snapshot.node.level_zero;
  if (facts.devices) {
    for (const auto& seen : *facts.devices) {
      auto& device = devices.emplace_back(intel_device(seen.index, seen.id));
      if (!seen.name.empty()) device.name = seen.name;
      std::tie(device.tiles, device.address, device.incidental) = std::tie(seen.tiles, seen.address, seen.integrated);
    }
    return;
  }
  if (facts.loader && !facts.devices.is(Absence::not_tried)) return;
  const auto layout = intel_layout(facts, snapshot.context.variables);
  int index = 0;
  for (const auto& exposed :
       apply_affinity_mask(snapshot.context.variables["ZE_AFFINITY_MASK"], layout.hierarchy, layout.tiles).devices) {
    const auto& card = facts.cards[layout.cards[exposed.card]];
    auto& device = devices.emplace_back(intel_device(index++, card.id));
    device.tiles = exposed.tiles;
    device.address = card.address;
    device.confirmed = false;
  }
}

void add_gaudi(const Snapshot& snapshot, Devices& devices) {
  if (!snapshot.node.gaudi) return;
  int index = 0;
  for (const auto& card :
       visible_gaudi_cards(*snapshot.node.gaudi, snapshot.context.variables).value_or(std::vector<GaudiCard>{})) {
    const auto generation = after(card.type, "GAUDI");
    devices.push_back({.vendor = Vendor::habana,
                       .index = index++,
                       .name = generation.empty() ? "Gaudi" : formatted("Gaudi {}", generation),
                       .card = card.module.value_or(card.index),
                       .address = card.address});
  }
}

void add_amd(const Snapshot& snapshot, Devices& devices) {
  if (!snapshot.node.rocm) return;
  const auto& facts = *snapshot.node.rocm;
  const auto add = [&](Device device) {
    const auto* gpu = facts.gpu_at(device.address);
    device.vendor = Vendor::amd;
    device.arch = overridden_target(snapshot.context.variables).value_or(gpu != nullptr ? gpu->target : "");
    const auto* model = find_by(gpu_models(), device.arch, &GpuModel::arch);
    // Every laptop with AMD graphics has a KFD node.
    device.incidental = !device.confirmed && (model == nullptr || device.arch.empty());
    if (device.name.empty()) device.name = device.arch.empty() ? "AMD GPU" : device.arch;
    devices.push_back(std::move(device));
  };
  for (const auto& seen : facts.devices ? *facts.devices : std::vector<HipDevice>{})
    add({.index = seen.index, .name = seen.name, .address = seen.address});
  if (facts.library) return;
  const auto open = filtered(facts.gpus, [](const KfdGpu& gpu) { return gpu.render_node.error == 0; });
  int index = 0;
  for (const auto gpu : apply_rocm_masks(snapshot.context.variables, mapped(open, &KfdGpu::uuid)).gpus)
    add({.index = index++, .address = open[gpu].address, .confirmed = false});
}

// Every address at which the node is known to have a card of that vendor.
std::set<PciAddress> card_addresses(const Snapshot& snapshot, const Devices& devices, Vendor vendor) {
  const auto& node = snapshot.node;
  std::set<PciAddress> addresses;
  // Without sysfs, Intel's driver lists its cards with an address of zero.
  const auto add = [&](PciAddress address) {
    if (address != PciAddress{}) addresses.insert({address.domain, address.bus, address.device, 0});
  };
  for (const auto& device : devices) {
    if (device.vendor == vendor && device.address) add(*device.address);
  }
  for (const auto& card :
       node.host&& node.host->accelerators ? *node.host->accelerators : std::vector<PciAccelerator>{}) {
    if (card.vendor == vendor) add(card.address);
  }
  if (vendor == Vendor::nvidia && node.cuda) std::ranges::for_each(node.cuda->kernel_gpus, add, &KernelGpu::address);
  if (vendor == Vendor::intel && node.level_zero)
    std::ranges::for_each(node.level_zero->cards, add, &IntelCard::address);
  if (vendor == Vendor::amd && node.rocm) std::ranges::for_each(node.rocm->gpus, add, &KfdGpu::address);
  return addresses;
}

}  // namespace

const VendorNames& names_of(Vendor vendor) {
  static constexpr std::array names{
      VendorNames{"cuda", Backend::cuda, "NVIDIA", "GPU", "cuda", "CUDA_VISIBLE_DEVICES",
                  "nvidia-smi --query-gpu=timestamp,index,utilization.gpu,memory.used,memory.total --format=csv -l 5"},
      VendorNames{"rocm", Backend::rocm, "AMD", "AMD GPU", "cuda", "ROCR_VISIBLE_DEVICES",
                  "while rocm-smi --showuse --showmemuse --csv; do sleep 5; done"},
      VendorNames{"level_zero", Backend::xpu, "Intel", "XPU", "xpu", "ZE_AFFINITY_MASK",
                  "xpu-smi dump -d -1 -m 0,18 -i 5"},
      VendorNames{"gaudi", Backend::hpu, "Gaudi", "HPU", "hpu", "HABANA_VISIBLE_MODULES",
                  "hl-smi -Q timestamp,index,utilization.aip,memory.used -f csv -l 5"}};
  return names.at(static_cast<std::size_t>(vendor));
}

std::string Device::label() const { return formatted("{} {}", names_of(vendor).noun, index); }

std::vector<Device> visible_devices(const Snapshot& snapshot) {
  Devices devices;
  for (const auto add : {add_nvidia, add_amd, add_intel, add_gaudi}) add(snapshot, devices);
  for (const auto vendor : {Vendor::nvidia, Vendor::amd, Vendor::intel}) {
    const auto addresses = card_addresses(snapshot, devices, vendor);
    for (auto& device : devices) {
      if (device.vendor != vendor) continue;
      device.card = device.address
                        ? static_cast<int>(std::distance(addresses.begin(), addresses.upper_bound(*device.address))) - 1
                        : device.index;
    }
  }
  return devices;
}

Hierarchy hierarchy_of(const Variables& variables, std::string_view id) {
  return enum_named<Hierarchy>(variables["ZE_FLAT_DEVICE_HIERARCHY"])
      .value_or(id.starts_with("0b") ? Hierarchy::FLAT : Hierarchy::COMPOSITE);
}

IntelLayout intel_layout(const LevelZeroFacts& facts, const Variables& variables) {
  IntelLayout layout;
  for (const auto& card : facts.cards) {
    if (card.render_node.error != 0) continue;
    const auto* model = model_with_id(Vendor::intel, card.id);
    if (layout.cards.empty()) layout.hierarchy = hierarchy_of(variables, card.id);
    layout.cards.push_back(static_cast<int>(&card - facts.cards.data()));
    layout.tiles.push_back(card.tiles.value_or(model != nullptr ? model->tiles : 1));
  }
  // Before release 23.30 there was only COMPOSITE, and for a while after that it was the default.
  const int build = facts.driver_build.value_or(99999);
  const bool shows_cards = facts.devices && std::ranges::any_of(*facts.devices, [](const ZeDevice& device) {
                             return device.tiles.size() > 1;
                           });
  if (build < 26918 || (build <= 27191 && shows_cards)) layout.hierarchy = Hierarchy::COMPOSITE;
  return layout;
}

std::optional<std::vector<GaudiCard>> visible_gaudi_cards(const GaudiFacts& facts, const Variables& variables) {
  const auto module_of = [](const GaudiCard& card) { return card.module.value_or(card.index); };
  auto cards = filtered(facts.cards, [](const GaudiCard& card) { return card.file.error == 0; });
  std::ranges::sort(cards, {}, module_of);
  if (!variables.has("HABANA_VISIBLE_MODULES")) return cards;
  const auto items = split(variables["HABANA_VISIBLE_MODULES"], ',');
  if (items.empty() || items.size() > 8) return std::nullopt;
  std::vector<GaudiCard> visible;
  for (const auto item : items) {
    const auto module = parse_number(trim(item));
    if (!module) return std::nullopt;
    if (const auto* card = find_by(cards, *module, module_of);
        card != nullptr && !contains(visible, card->index, &GaudiCard::index))
      visible.push_back(*card);
  }
  return visible;
}

std::vector<GaudiCard> granted_gaudi_cards(const GaudiFacts& facts, const Variables& variables) {
  auto cards =
      filtered(visible_gaudi_cards(facts, variables).value_or(std::vector<GaudiCard>{}), &GaudiCard::is_operational);
  // Slurm's numbers count its device files, and need not be module ids. Where it has a cgroup, those are all that open.
  const auto granted = words(variables[variables.has("SLURM_STEP_GPUS") ? "SLURM_STEP_GPUS" : "SLURM_JOB_GPUS"], ",");
  const bool is_confined = std::ranges::any_of(facts.cards, [](const GaudiCard& card) { return card.file.error != 0; });
  if (!is_held_to_grant(variables) || is_confined || (granted.empty() && variables.has("HABANA_VISIBLE_MODULES")))
    return cards;
  return filtered(cards, [&](const GaudiCard& card) { return contains(granted, std::to_string(card.index)); });
}

const GpuModel* model_with_id(Vendor vendor, std::string_view id) {
  return find_by(gpu_models(), true,
                 [&](const GpuModel& model) { return model.vendor == vendor && contains(model.ids, id); });
}

}  // namespace gpuready
