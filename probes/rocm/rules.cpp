// AMD GPUs: the stacked visibility variables, and whether HIP starts.
#include "probes/rocm/rules.hpp"

#include <cerrno>

#include "base/lists.hpp"
#include "judge/blame.hpp"
#include "judge/device_errors.hpp"
#include "probes/rocm/mask_model.hpp"

namespace gpuready {
namespace {

std::optional<Finding> judge_masks(const Context& context, const Strings& uuids) {
  const auto visibility = apply_rocm_masks(context.variables(), uuids);
  if (visibility.remark.empty()) return std::nullopt;
  const bool is_empty = visibility.gpus.empty();
  Finding finding{.code = is_empty ? Code("no-visible-device") : Code("visible-devices-misread"),
                  .status = is_empty ? Status::fail : Status::warn,
                  .subject = visibility.variable,
                  .summary = formatted("{} leaves {}", assignment(context, visibility.variable),
                                       is_empty ? "no AMD GPU" : "only " + counted(visibility.gpus.size(), "AMD GPU")),
                  .evidence = {formatted("As ROCm reads it, {}.", visibility.remark)},
                  .fixes = {command("unset " + visibility.variable)}};
  if (!visibility.variable.starts_with("ROCR") && context.variables().has("ROCR_VISIBLE_DEVICES")) {
    finding.evidence.push_back(formatted("It applies on top of {}.", assignment(context, "ROCR_VISIBLE_DEVICES")));
  }
  return finding;
}

std::optional<Finding> judge_override(const Context& context) {
  constexpr const char* name = "HSA_OVERRIDE_GFX_VERSION";
  if (!context.variables().has(name)) return std::nullopt;
  const auto target = overridden_architecture(context.variables());
  return Finding{.code = "gfx-override",
                 .status = target ? Status::warn : Status::fail,
                 .subject = name,
                 .summary = formatted("{} {}", assignment(context, name),
                                      target ? "makes every GPU claim to be " + *target
                                             : "is not of the form 9.0.10, which stops ROCm from starting"),
                 .evidence = {"AMD does not support it: code for another target can crash or compute wrongly."},
                 .fixes = {command(formatted("unset {}", name))}};
}

std::optional<Finding> judge_runtime(const Context& context, const RocmFacts& facts, bool is_masked) {
  if (facts.devices && !facts.devices->empty()) {
    return Finding{.code = "driver-starts",
                   .owner = Owner::node,
                   .subject = "libamdhip64",
                   .summary = formatted("HIP starts and shows {}", counted(facts.devices->size(), "AMD GPU"))};
  }
  if (facts.gpus.empty() || is_masked || context.job.lacks_gpus()) return std::nullopt;
  // The runtime skips a node that a cgroup closes, but stops at one whose permissions do.
  const auto* denied = find_by(facts.gpus, EACCES, [](const KfdGpu& gpu) { return gpu.render_node.error; });
  if (facts.kfd.error != 0) return finding_for_closed_device(context, facts.kfd);
  if (denied != nullptr || !contains(facts.gpus, 0, [](const KfdGpu& gpu) { return gpu.render_node.error; })) {
    return finding_for_closed_device(context, (denied != nullptr ? *denied : facts.gpus.front()).render_node);
  }
  if (facts.library.is(Absence::absent)) {
    return Finding{.code = "matmul-not-run",
                   .status = Status::not_checked,
                   .subject = "libamdhip64",
                   .summary = "the AMD GPUs were not proved: the loader finds no libamdhip64",
                   .evidence = {"PyTorch's ROCm wheels bring their own, which gpuready does not run."},
                   .fixes = {advice("Load a ROCm module, and run gpuready again.")}};
  }
  if (facts.library.is(Absence::failed)) {
    auto finding = finding_for_missing_runtime(context, amd_id, "libamdhip64", facts.library.why());
    // PyTorch's ROCm wheels bring a copy of their own.
    if (finding.owner == Owner::user) finding.harm = Harm::software;
    return finding;
  }
  if (facts.devices.is(Absence::not_tried)) return std::nullopt;
  Finding finding{
      .code = "driver-sees-no-gpu",
      .status = Status::fail,
      .owner = Owner::node,
      .subject = "HIP",
      .summary = formatted("this machine has {}, but HIP shows none", counted(facts.gpus.size(), "AMD GPU")),
      .evidence = {formatted("{} returned {}.", facts.devices ? "hipGetDeviceCount" : facts.devices.why().call,
                             facts.devices.why().code)},
      .fixes = node_fixes(context, "Ask the admins whether this ROCm supports the GPU and the kernel driver.")};
  blame_memory_limit(context, finding);
  return finding;
}

}  // namespace

void judge_rocm(const Context& context, Findings& findings) {
  const auto facts = context.seen.node.find<RocmFacts>();
  const bool has_software = std::ranges::any_of(
      subjects_of(context), [](const Subject& subject) { return subject.package.runs_on(backend::rocm); });
  const auto is_instinct = [](const KfdGpu& gpu) {
    return !gpu.target.empty() && contains(gpu_models(), gpu.target, &GpuModel::arch);
  };
  const bool is_here = facts && (has_software || (facts->devices && !facts->devices->empty()) ||
                                 std::ranges::any_of(facts->gpus, is_instinct));
  if (!is_here && !contains(context.destination.gpus, amd_id, &GpuKind::vendor) &&
      !(has_software && !context.has_gpus()))
    return;
  const auto open = facts ? filtered(facts->gpus, [](const KfdGpu& gpu) { return gpu.render_node.error == 0; })
                          : std::vector<KfdGpu>{};
  // Away from the node its GPUs are unknown, but two variables can still contradict each other.
  const bool by_uuid = context.variables()["ROCR_VISIBLE_DEVICES"].contains("GPU-") ||
                       context.variables()["HIP_VISIBLE_DEVICES"].contains("GPU-");
  auto masks = !open.empty() ? judge_masks(context, mapped(open, &KfdGpu::uuid))
               : by_uuid     ? std::nullopt
                             : judge_masks(context, Strings(64));
  auto claim = judge_override(context);
  const bool is_masked = (masks && masks->status == Status::fail) || (claim && claim->status == Status::fail);
  add_if_any(findings, std::move(masks));
  add_if_any(findings, std::move(claim));
  if (is_here) add_if_any(findings, judge_runtime(context, *facts, is_masked));
}

}  // namespace gpuready
