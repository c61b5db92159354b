// What the scheduler granted, against what this process sees.
#include <numeric>

#include "base/lists.hpp"
#include "facts/job.hpp"
#include "judge/blame.hpp"
#include "judge/device_errors.hpp"

namespace gpuready {
namespace {

std::string numbers_text(const std::vector<int>& numbers) {
  return join(mapped(numbers, [](int number) { return std::to_string(number); }), ",");
}

Finding judge_withheld(const Context& context, const Vendor& vendor, const std::vector<int>& withheld) {
  const auto& grant = context.job.grant;
  const auto& mask = vendor.mask;
  const bool has_mask = context.variables().has(mask);
  const auto labels = listed(mapped(withheld, [&](int index) { return formatted("{} {}", vendor.noun, index); }));
  Finding finding{
      .code = "gpu-outside-grant",
      // Most programs use only the first device.
      .status = !grant.allowed.empty() && (has_mask || withheld.front() == 0) ? Status::fail : Status::warn,
      .subject = mask,
      .summary = formatted("{} {} GPUs that were not granted to this job",
                           has_mask ? assignment(context, mask) : formatted("{} is unset, which", mask),
                           has_mask ? "selects" : "exposes"),
      .evidence = {grant.allowed.empty()
                       ? formatted("{} granted {} here, and does not say which.", context.job.scheduler, grant.count)
                       : formatted("{} granted number {} of this node.", context.job.scheduler,
                                   numbers_text(grant.allowed)),
                   formatted("What this process calls {} may be in use by others, and {} not touched.", labels,
                             withheld.size() == 1 ? "was" : "were")},
      .fixes = {advice(
          has_mask ? formatted("Remove the line that sets {}: {} sets it for the job.", mask, context.job.scheduler)
                   : formatted("Leave {} as {} sets it: no `unset`, --gpu-bind=none or --cleanenv.", mask,
                               context.job.scheduler))}};
  if (!grant.own.empty() && !vendor.masks_tiles)
    finding.fixes.push_back(command(formatted("export {}=${}", mask, grant.variable)));
  return finding;
}

Finding judge_nothing_visible(const Context& context, const Grant& grant) {
  Finding finding{
      .code = "grant-not-visible",
      .status = Status::fail,
      .owner = Owner::node,
      .subject = "the job",
      .summary =
          formatted("{} granted {}, but no driver shows one", context.job.scheduler, counted(grant.count, "GPU")),
      .evidence = {"The job would run on the CPU, or stop at its first GPU call."},
      .fixes = node_fixes(context, "Ask the admins to compare the node's gres.conf with its devices and drivers.")};
  // A UUID may be left over from another job or node.
  const auto* masked = find_by(vendors(), true, [&](const Vendor& vendor) {
    const auto value = context.variables()[vendor.mask];
    return context.variables().has(vendor.mask) && (value.contains('-') || !context.job.allows(value)) &&
           vendor.view(context.seen).may_have_stale_mask;
  });
  if (context.in_container()) {
    finding.owner = Owner::user;
    finding.fixes = {advice(container_advice("the host's driver"))};
  } else if (masked != nullptr) {
    finding.owner = Owner::user;
    finding.evidence.push_back(assignment(context, masked->mask) + " names none of the GPUs that the driver has.");
    finding.fixes = {advice(formatted("Remove the line that sets {}.", masked->mask))};
  }
  return finding;
}

// Whether the job's own settings, and not the node, account for seeing fewer.
bool is_narrowed(const Context& context, const Vendor& vendor, const Grant& grant) {
  const auto& variables = context.variables();
  const auto value = variables[vendor.mask];
  if (std::ranges::any_of(words(vendor.other_masks), [&](auto name) { return variables.has(std::string(name)); }))
    return true;
  if (!variables.has(vendor.mask)) return false;
  std::vector<int> from_zero(std::min<std::size_t>(grant.count, 1024));
  std::iota(from_zero.begin(), from_zero.end(), 0);
  const bool is_schedulers = value == numbers_text(grant.own) || value == numbers_text(from_zero) ||
                             (value.starts_with("GPU-") && words(value, ",").size() == grant.count);
  return !is_schedulers || vendor.masks_tiles;
}

std::optional<Finding> judge_fewer(const Context& context, const Grant& grant, const std::vector<Device>& devices) {
  const auto& vendor = vendor_named(devices.front().vendor);
  std::size_t seen = 0;
  for (const auto& device : devices) seen += device.tiles.size();
  if (seen >= grant.count) return std::nullopt;
  const auto& mask = vendor.mask;
  Finding finding{.code = "gpus-unused",
                  .status = Status::warn,
                  .subject = "the job",
                  .summary = formatted("{} granted {}, and this process sees {}", context.job.scheduler,
                                       counted(grant.count, "GPU"), seen)};
  if (vendor.explain_fewer != nullptr && vendor.explain_fewer(context, finding)) return finding;
  if (is_narrowed(context, vendor, grant)) {
    // Each rank may keep one for itself.
    if (context.job.rank) return std::nullopt;
    finding.evidence = {context.variables().has(mask) ? assignment(context, mask) + " hides the rest."
                                                      : "A visibility variable hides the rest."};
    finding.fixes = {advice(formatted("Remove the line that sets it, or ask for only {}.", counted(seen, "GPU")))};
  } else {
    finding.code = "grant-not-visible";
    finding.status = Status::fail;
    finding.owner = Owner::node;
    finding.fixes =
        node_fixes(context, "Ask the admins to compare the node's gres.conf with the GPUs that its driver shows.");
  }
  return finding;
}

}  // namespace

void judge_grant(const Context& context, Findings& findings) {
  const auto& node = context.seen.node;
  const auto& grant = context.job.grant;
  for (const auto& vendor : vendors()) {
    if (node.withheld.contains(vendor.name))
      findings.push_back(judge_withheld(context, vendor, node.withheld.at(vendor.name)));
  }
  const auto is_driver_lost = [&](const Vendor& vendor) { return node.interruptions.contains(vendor.name); };
  if (grant.count == 0 || node.facts.empty() || std::ranges::any_of(vendors(), is_driver_lost)) return;
  // A model that gpuready does not know is the job's GPU, unless there is a better candidate.
  auto devices = filtered(context.devices, [](const Device& device) { return !device.incidental; });
  if (devices.empty()) devices = context.devices;
  auto finding = devices.empty() ? judge_nothing_visible(context, grant) : judge_fewer(context, grant, devices);
  if (finding) finding->yields = true;
  add_if_any(findings, std::move(finding));
}

}  // namespace gpuready
