// Intel GPUs: the masks, and whether Level Zero starts.
#include "probes/level_zero/rules.hpp"

#include "base/lists.hpp"
#include "base/spelling.hpp"
#include "judge/blame.hpp"
#include "judge/device_errors.hpp"
#include "model/placement.hpp"
#include "probes/level_zero/selector_model.hpp"

namespace gpuready {
namespace {

constexpr const char* affinity_mask_name = "ZE_AFFINITY_MASK";
constexpr const char* hierarchy_name = "ZE_FLAT_DEVICE_HIERARCHY";

struct MaskSetting {
  IntelLayout layout;
  // The cards are real, so a number past them is a mistake.
  bool is_known = false;
  // Intel GPUs are in use or asked about, so a bad value is a failure.
  bool matters = false;
};

MaskSetting setting_of(const Context& context) {
  const auto facts = context.seen.node.find<LevelZeroFacts>();
  if (facts && !facts->cards.empty()) return {intel_layout(*facts, context.variables()), true, true};
  const auto* named = find_by(context.destination.gpus, intel_id, &GpuKind::vendor);
  const bool has_software = std::ranges::any_of(
      subjects_of(context), [](const Subject& subject) { return subject.package.runs_on(backend::xpu); });
  // No node has more cards than this.
  return {intel_layout(imagined_intel_node(8, named != nullptr ? named->tiles : 2), context.variables()), false,
          named != nullptr || (has_software && !context.has_gpus()) ||
              (facts && (facts->devices || context.seen.node.interruptions.contains("level_zero")))};
}

std::string exposure_text(const Exposure& exposure, Hierarchy hierarchy) {
  std::size_t tiles = 0;
  for (const auto& device : exposure.devices) tiles += device.tiles.size();
  return formatted("{}{} under {}", counted(exposure.devices.size(), "device"),
                   tiles > exposure.devices.size() ? formatted(" with {} tiles in all", tiles) : "",
                   enum_name(hierarchy));
}

std::optional<Finding> judge_mask(const Context& context, const MaskSetting& setting) {
  const auto& [layout, is_known, matters] = setting;
  const auto mask = context.variables()[affinity_mask_name];
  if (mask.empty() || layout.tiles.empty()) return std::nullopt;
  const auto exposure = apply_affinity_mask(mask, layout.hierarchy, layout.tiles);
  const auto quoted = assignment(context, affinity_mask_name);
  const bool is_fine = exposure.outcome == MaskOutcome::ok && exposure.remark.empty();
  Finding finding{.code = "affinity-mask",
                  .subject = affinity_mask_name,
                  .summary = formatted("{} gives {}", quoted, exposure_text(exposure, layout.hierarchy))};
  // Slurm sets it on every GPU node, whatever the vendor.
  if (is_fine) return matters ? std::optional(finding) : std::nullopt;
  finding.code = "affinity-mask-misread";
  finding.status = matters && exposure.outcome != MaskOutcome::ok ? Status::fail : Status::warn;
  finding.evidence = {formatted("As Intel's driver reads it, {}.", exposure.remark)};
  if (exposure.outcome == MaskOutcome::no_devices) {
    finding.code = "no-visible-device";
    finding.summary = formatted("{} leaves no Intel GPU under {}", quoted, enum_name(layout.hierarchy));
  } else if (exposure.outcome != MaskOutcome::ok) {
    finding.code = "affinity-mask-crashes";
    finding.summary = formatted("{} {} any program inside zeInit", quoted,
                                exposure.outcome == MaskOutcome::abort ? "aborts" : "crashes");
  }
  const auto meant = meant_affinity_mask(mask, layout.hierarchy, layout.tiles);
  finding.fixes = {command(meant.empty() ? formatted("unset {}", affinity_mask_name)
                                         : formatted("export {}={}", affinity_mask_name, meant))};
  if (const auto other = apply_affinity_mask(mask, Hierarchy::COMPOSITE, layout.tiles);
      mask.contains('.') && other.outcome == MaskOutcome::ok && other.remark.empty()) {
    finding.evidence.push_back(formatted("It would give {}.", exposure_text(other, Hierarchy::COMPOSITE)));
    finding.fixes.push_back(command(formatted("export {}=COMPOSITE", hierarchy_name)));
  }
  return finding;
}

std::optional<Finding> judge_hierarchy(const Context& context, const MaskSetting& setting) {
  const auto value = context.variables()[hierarchy_name];
  if (value.empty() || enum_named<Hierarchy>(value)) return std::nullopt;
  const auto meant = nearest(trim(value), {"COMPOSITE", "FLAT", "COMBINED"});
  return Finding{.code = "hierarchy-misspelt",
                 .status = Status::warn,
                 .subject = hierarchy_name,
                 .summary = formatted("{} is ignored, which leaves {}", assignment(context, hierarchy_name),
                                      enum_name(setting.layout.hierarchy)),
                 .evidence = {"The driver takes exactly COMPOSITE, FLAT or COMBINED."},
                 .fixes = {command(meant ? formatted("export {}={}", hierarchy_name, *meant)
                                         : formatted("unset {}", hierarchy_name))}};
}

std::optional<Finding> judge_selector(const Context& context, const MaskSetting& setting) {
  constexpr const char* name = "ONEAPI_DEVICE_SELECTOR";
  if (!context.variables().has(name)) return std::nullopt;
  const auto count =
      apply_affinity_mask(context.variables()[affinity_mask_name], setting.layout.hierarchy, setting.layout.tiles)
          .devices.size();
  const auto reading = read_device_selector(context.variables()[name], count > 0 ? std::optional(count) : std::nullopt);
  if (reading.error.empty() && (reading.selects_gpu || !setting.matters)) return std::nullopt;
  return Finding{
      .code = reading.error.empty() ? Code("no-visible-device") : Code("selector-invalid"),
      .status = setting.matters ? Status::fail : Status::warn,
      .subject = name,
      .summary = formatted("{} {}", assignment(context, name),
                           reading.error.empty() ? "selects no Intel GPU" : "would be refused: " + reading.error),
      .evidence = {"The form is BACKEND:DEVICES, counted after the mask. Quote a value that has a semicolon."},
      .fixes = {command(reading.meant.empty() ? formatted("unset {}", name)
                                              : formatted("export {}={}", name, shell_word(reading.meant)))}};
}

std::string devices_text(const std::vector<ExposedDevice>& devices) {
  return join(
      mapped(devices,
             [](const ExposedDevice& device) { return formatted("{}.{}", device.card, ranges_text(device.tiles)); }),
      " ");
}

Finding judge_started(const Context& context, const LevelZeroFacts& facts, const MaskSetting& setting) {
  const auto loader = facts.loader->release ? "loader " + facts.loader->release->text() : "Level Zero";
  Finding finding{
      .code = "driver-starts",
      .owner = Owner::node,
      .subject = "libze_loader.so.1",
      .summary = formatted("{}{} starts and shows {}", loader,
                           facts.driver_build ? formatted(" with driver build {}", *facts.driver_build) : "",
                           counted(facts.devices->size(), "Intel device"))};
  auto expected =
      apply_affinity_mask(context.variables()[affinity_mask_name], setting.layout.hierarchy, setting.layout.tiles)
          .devices;
  for (auto& device : expected) device.card = setting.layout.cards[device.card];
  const auto seen = mapped(filtered(context.devices, [](const Device& device) { return device.vendor == intel_id; }),
                           [](const Device& device) { return ExposedDevice{device.card, device.tiles}; });
  // The driver leaves out graphics that it does not support, and puts integrated ones last.
  const bool all_known = std::ranges::all_of(facts.cards, [](const IntelCard& card) {
    return model_with_id(intel_id, card.id) != nullptr && card.address != PciAddress{};
  });
  if (!setting.is_known || !all_known || seen == expected) return finding;
  finding.code = "enumeration-differs";
  finding.status = Status::warn;
  finding.summary = "Level Zero shows other devices than the cards and masks should give";
  finding.evidence = {
      formatted("As CARD.TILES, it shows {}; expected {}.", devices_text(seen), devices_text(expected))};
  finding.fixes = node_fixes(context,
                             "Go by what the driver shows. If a card is missing, ask the admins to look at `dmesg`; "
                             "drivers before 25.05 also order a mask differently.");
  return finding;
}

std::optional<Finding> judge_driver(const Context& context, const MaskSetting& setting, const Findings& findings) {
  if (!context.seen.node.find<LevelZeroFacts>()) return std::nullopt;
  const auto facts = *context.seen.node.find<LevelZeroFacts>();
  if (facts.devices && !facts.devices->empty()) return judge_started(context, facts, setting);
  const auto cards =
      filtered(facts.cards, [](const IntelCard& card) { return model_with_id(intel_id, card.id) != nullptr; });
  const bool is_masked = std::ranges::any_of(findings, [](const Finding& finding) {
    return finding.subject == affinity_mask_name && finding.status == Status::fail;
  });
  if (cards.empty() || is_masked || context.job.lacks_gpus()) return std::nullopt;
  if (setting.layout.tiles.empty()) return finding_for_closed_device(context, cards.front().render_node);
  if (!facts.loader)
    return facts.loader.is(Absence::not_tried)
               ? std::nullopt
               : std::optional(finding_for_missing_runtime(context, intel_id, "libze_loader.so.1", facts.loader.why()));
  if (facts.devices.is(Absence::not_tried)) return std::nullopt;
  Finding finding{
      .code = "driver-sees-no-gpu",
      .status = Status::fail,
      .owner = Owner::node,
      .subject = "Level Zero",
      .summary = formatted("this machine has {}, but Level Zero shows none", counted(cards.size(), "Intel GPU")),
      .evidence = {formatted("{} returned {:#x}.", facts.devices ? "zeDeviceGet" : facts.devices.why().call,
                             facts.devices.why().code)},
      .fixes = node_fixes(context,
                          "Ask the admins whether libze_intel_gpu.so.1 is installed, and is for this kernel driver.")};
  blame_memory_limit(context, finding);
  return finding;
}

}  // namespace

void judge_level_zero(const Context& context, Findings& findings) {
  const auto& variables = context.variables();
  if (context.seen.node.find<LevelZeroFacts>() || variables.has(affinity_mask_name) || variables.has(hierarchy_name) ||
      variables.has("ONEAPI_DEVICE_SELECTOR")) {
    const auto setting = setting_of(context);
    for (const auto rule : {judge_mask, judge_hierarchy, judge_selector}) add_if_any(findings, rule(context, setting));
    add_if_any(findings, judge_driver(context, setting, findings));
  }
  for (const auto& name : context.seen.node.dead_roots.value_or(Strings{})) {
    findings.push_back(
        {.code = "root-missing",
         .status = Status::warn,
         .subject = name,
         .summary = formatted("{} is no folder", assignment(context, name)),
         .evidence = {"oneCCL and Intel MPI look there for their libraries, so a job with several ranks would fail."},
         .fixes = {advice("Load the module that sets it, rather than copy a path from another cluster."),
                   command("unset " + name)}});
  }
}

bool has_crashing_mask(const Context& context) {
  const auto finding = judge_mask(context, setting_of(context));
  return finding && finding->code == "affinity-mask-crashes";
}

}  // namespace gpuready
