#include "judge/device_errors.hpp"
#include "judge/rules.hpp"
#include "model/offload_fit.hpp"
#include "probes/level_zero/probe.hpp"
#include "probes/level_zero/rules.hpp"

namespace gpuready {
namespace {

Device intel_device(int index, std::string_view id) {
  const auto* model = model_with_id(intel_id, id);
  return {.index = index,
          .name = model != nullptr ? model->name : "Intel GPU",
          .arch = model != nullptr ? model->arch : "",
          .incidental = model == nullptr};
}

std::vector<Device> devices_in(const LevelZeroFacts& facts, const Variables& variables) {
  std::vector<Device> devices;
  if (facts.devices) {
    for (const auto& listed_device : *facts.devices) {
      auto& device = devices.emplace_back(intel_device(listed_device.index, listed_device.id));
      if (!listed_device.name.empty()) device.name = listed_device.name;
      std::tie(device.tiles, device.address, device.incidental) =
          std::tie(listed_device.tiles, listed_device.address, listed_device.integrated);
    }
    return devices;
  }
  if (facts.loader && !facts.devices.is(Absence::not_tried)) return devices;
  const auto layout = intel_layout(facts, variables);
  int index = 0;
  for (const auto& exposed :
       apply_affinity_mask(variables["ZE_AFFINITY_MASK"], layout.hierarchy, layout.tiles).devices) {
    const auto& card = facts.cards[layout.cards[exposed.card]];
    auto& device = devices.emplace_back(intel_device(index++, card.id));
    device.tiles = exposed.tiles;
    device.address = card.address;
    device.confirmed = false;
  }
  return devices;
}

VendorView view(const Case& seen) {
  const auto facts = seen.node.find<LevelZeroFacts>();
  if (!facts) return {};
  VendorView view{
      .devices = devices_in(*facts, seen.launch().variables),
      .cards = mapped(facts->cards, [](const IntelCard& card) { return Card{card.address, card.tiles.value_or(1)}; }),
      .has_spoken = !facts->cards.empty()};
  if (facts->driver_build) view.driver = Version(*facts->driver_build);
  return view;
}

Finding judge_error(const Context& context, const Missing& error, const std::string& subject, const Trial* /*trial*/) {
  CallError meaning{.number = formatted("{:#x}", error.code),
                    .is_out_of_memory = error.code == 0x70000002 || error.code == 0x70000003};
  if (error.code == 0x70000001) meaning.evidence = {"The device was lost."};
  if (error.code == 0x70020000) meaning.evidence = {"Intel's compiler library, libigc, is missing."};
  meaning.refuses_kernel = error.call == "zeModuleCreate" && meaning.evidence.empty();
  return finding_for_call(context, error, subject, meaning);
}

CodeVerdict fit(const Subject& subject, const GpuKind& gpu) {
  return judge_whole_files(subject, [&](const DeviceCode& code) { return fit_sycl(code, gpu.arch); });
}

Fixes other_build(const Subject& subject, const std::vector<GpuKind>& /*gpus*/) {
  if (subject.package.role == Role::framework) return {};
  return {advice("Build it again with -fsycl-targets=spir64, which runs on every Intel GPU.")};
}

std::optional<RankRoom> room_for_ranks(const Variables& variables, std::size_t cards, const GpuKind* gpu) {
  const auto mask = variables["ZE_AFFINITY_MASK"];
  if (gpu == nullptr && mask.empty()) return std::nullopt;
  if (mask.contains('$')) return RankRoom{.devices = SIZE_MAX};
  const auto hierarchy = hierarchy_of(variables);
  RankRoom room{
      .devices =
          apply_affinity_mask(mask, hierarchy, std::vector(cards, gpu != nullptr ? gpu->tiles : 2)).devices.size(),
      .counts_mpi = mask.contains('.')};
  if (!room.counts_mpi) return room;
  room.evidence = hierarchy == Hierarchy::COMPOSITE
                      ? "Under COMPOSITE a card is one device, however many of its tiles the mask lists."
                      : "Entries such as 0.1 count only under COMPOSITE.";
  room.advice = "For a device for each tile, export ZE_FLAT_DEVICE_HIERARCHY=FLAT and unset ZE_AFFINITY_MASK.";
  return room;
}

void explain_crowding(const Context& context, Finding& finding) {
  if (std::ranges::none_of(context.devices, [](const Device& device) { return device.tiles.size() > 1; })) return;
  const auto layout = intel_layout(context.seen.node.find<LevelZeroFacts>().value(), context.variables());
  Strings entries;
  for (const auto& device :
       apply_affinity_mask(context.variables()["ZE_AFFINITY_MASK"], layout.hierarchy, layout.tiles).devices)
    entries.push_back(formatted("{}.*", device.card));
  const auto mask = context.variables()["ZE_AFFINITY_MASK"];
  const auto flat =
      meant_affinity_mask(mask.contains('.') ? std::string(mask) : join(entries, ","), Hierarchy::FLAT, layout.tiles);
  finding.evidence.emplace_back("Under COMPOSITE a card is one device, however many of its tiles the mask lists.");
  finding.fixes.insert(finding.fixes.begin(), command(formatted("export ZE_FLAT_DEVICE_HIERARCHY=FLAT{}",
                                                                mask.empty() ? "" : " ZE_AFFINITY_MASK=" + flat)));
}

Node imagine(int cards, int tiles) {
  Node node;
  node.keep(imagined_intel_node(cards, tiles));
  return node;
}

}  // namespace

void add_level_zero(Plugins& plugins) {
  plugins.vendors.push_back(
      {.id = intel_id,
       .name = LevelZeroFacts::name,
       .title = "Intel",
       .noun = "XPU",
       .framework_device = "xpu",
       .backend = backend::xpu,
       .mask = "ZE_AFFINITY_MASK",
       .variables =
           "ZE_AFFINITY_MASK ZE_FLAT_DEVICE_HIERARCHY ZES_ENABLE_SYSMAN ONEAPI_DEVICE_SELECTOR CCL_ROOT I_MPI_ROOT",
       // Its plain VGA devices are mostly integrated graphics, which no job runs on.
       .owns = [](unsigned vendor, unsigned kind) { return vendor == 0x8086 && kind == 0x0380; },
       .probe = [] { return Probe{LevelZeroFacts::name, collect_level_zero, has_level_zero}; },
       .view = view,
       .rules = judge_level_zero,
       .judge_error = judge_error,
       .fit = fit,
       .masks_tiles = true,
       .brands = "Intel(R) |Data Center GPU ",
       .chip = "pvc",
       .root_variables = "CCL_ROOT I_MPI_ROOT",
       .hiding = "ONEAPI_DEVICE_SELECTOR=!*:gpu",
       .monitor = "xpu-smi dump -d -1 -m 0,18 -i 5",
       .templates = "intel-cards intel-tiles",
       .other_build = other_build,
       .explain_interruption =
           [](const Context& context, const Interruption& interruption, Finding&) {
             return interruption.ending != Ending::crashed || !has_crashing_mask(context);
           },
       .room_for_ranks = room_for_ranks,
       .explain_crowding = explain_crowding,
       .imagine = imagine});
}

}  // namespace gpuready
