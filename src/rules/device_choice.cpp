// `gpuready device`: the best kind of device that both the machine and the environment can use.
#include "base/lists.hpp"
#include "facts/allocation.hpp"
#include "rules/rules.hpp"

namespace gpuready {
namespace {

// The snapshot as if the machine had no other vendor's devices.
Snapshot only(Snapshot snapshot, Vendor vendor) {
  auto& node = snapshot.node;
  if (vendor != Vendor::nvidia) node.cuda.reset();
  if (vendor != Vendor::intel) node.level_zero.reset();
  if (vendor != Vendor::habana) node.gaudi.reset();
  if (vendor != Vendor::amd) node.rocm.reset();
  if (node.host && node.host->accelerators)
    std::erase_if(*node.host->accelerators.value, [&](const PciAccelerator& card) { return card.vendor != vendor; });
  std::erase_if(snapshot.interruptions,
                [&](const auto& entry) { return entry.first != names_of(vendor).probe && entry.first != "software"; });
  return snapshot;
}

// Why not, or nothing if it can be used.
std::optional<std::string> obstacle(const Snapshot& all, Vendor vendor) {
  const auto snapshot = only(all, vendor);
  const auto& names = names_of(vendor);
  const auto report = judge(snapshot, {.expects_trials = false});
  const auto packages = snapshot.software && !snapshot.software->targets.empty()
                            ? snapshot.software->targets.front().packages
                            : std::vector<Package>{};
  const auto frameworks = filtered(packages, [](const Package& package) { return package.role == Role::framework; });
  const auto devices = visible_devices(snapshot);
  for (const auto& finding : report.findings) {
    // A broken package that is not the main framework does not change which device to ask for.
    const auto* package = find_by(packages, finding.subject, &Package::name);
    const bool is_aside = package != nullptr && (devices.empty() || package != packages.data());
    if ((finding.status == Status::fail && !is_aside) || finding.code == "probe-incomplete") return finding.summary;
  }
  if (devices.empty()) return formatted("no {} device is visible", names.title);
  if (vendor != Vendor::habana && in_job_without_gpus(snapshot.context.variables)) return "this job was granted no GPU";
  if (!frameworks.empty() && !frameworks.front().runs_on(names.backend))
    return formatted("{} {} is not built for it", frameworks.front().name, frameworks.front().version);
  if (frameworks.empty() && (vendor == Vendor::habana || !devices.front().confirmed))
    return "no software for it is installed";
  return std::nullopt;
}

}  // namespace

DeviceChoice choose_device(const Snapshot& snapshot, Required required) {
  DeviceChoice choice{.device = "cpu"};
  for (const auto vendor : all_vendors) {
    const auto& names = names_of(vendor);
    if (required != Required::none && required != Required::any && enum_name(required) != enum_name(names.backend) &&
        enum_name(required) != names.torch_device)
      continue;
    const auto why_not = obstacle(snapshot, vendor);
    choice.reasons.push_back(formatted("{} ({}): {}", names.torch_device, names.title, why_not.value_or("usable")));
    if (why_not) continue;
    choice.device = names.torch_device;
    return choice;
  }
  if (required != Required::none) {
    choice.device.clear();
    choice.report = judge(snapshot, {.require = required, .expects_trials = false});
    std::erase_if(choice.report.findings, [](const Finding& finding) { return finding.status != Status::fail; });
    if (choice.report.findings.empty()) {
      choice.report.findings.push_back({.code = "accelerator-required",
                                        .status = Status::fail,
                                        .subject = std::string(enum_name(required)),
                                        .summary = "no accelerator is usable",
                                        .evidence = choice.reasons,
                                        .fixes = {advice("Run gpuready for the whole report.")}});
    }
  }
  return choice;
}

}  // namespace gpuready
