// `gpuready device`: the best kind of device that both the machine and the environment can use.
#include "base/lists.hpp"
#include "judge/rules.hpp"

namespace gpuready {
namespace {

// The case as if the machine had no other vendor's devices.
Case only(Case seen, const Vendor& vendor) {
  auto& node = seen.node;
  const auto is_anothers = [&](const auto& entry) { return entry.first != vendor.name; };
  std::erase_if(node.facts, is_anothers);
  std::erase_if(node.interruptions, is_anothers);
  if (node.host && node.host->accelerators)
    std::erase_if(*node.host->accelerators.value, [&](const PciAccelerator& card) { return card.vendor != vendor.id; });
  seen.question.require.clear();
  return seen;
}

// Why not, or nothing if it can be used.
std::optional<std::string> obstacle(const Case& all, const Vendor& vendor) {
  const auto seen = only(all, vendor);
  const auto report = judge(seen);
  const auto packages = seen.software().empty() ? std::vector<Package>{} : seen.software().front()->packages;
  const auto frameworks = filtered(packages, [](const Package& package) { return package.role == Role::framework; });
  const auto devices = visible_devices(seen);
  for (const auto& finding : report.findings) {
    // A broken package that is not the main framework does not change which device to ask for.
    const auto* package = find_by(packages, finding.subject, &Package::name);
    const bool is_aside = package != nullptr && (devices.empty() || package != packages.data());
    if ((finding.status == Status::fail && !is_aside) || finding.code == "probe-incomplete") return finding.summary;
  }
  if (devices.empty()) return formatted("no {} device is visible", vendor.title);
  if (vendor.python_probe == nullptr && seen.job.lacks_gpus()) return "this job was granted no GPU";
  if (!frameworks.empty() && !frameworks.front().runs_on(vendor.backend))
    return formatted("{} {} is not built for it", frameworks.front().name, frameworks.front().version);
  if (frameworks.empty() && (vendor.python_probe != nullptr || !devices.front().confirmed))
    return "no software for it is installed";
  return std::nullopt;
}

}  // namespace

DeviceChoice choose_device(const Case& seen) {
  const auto& required = seen.question.require;
  DeviceChoice choice{.device = "cpu"};
  auto in_order = vendors();
  std::ranges::stable_partition(in_order, &Vendor::is_preferred);
  for (const auto& vendor : in_order) {
    if (!required.empty() && required != "any" && required != vendor.backend && required != vendor.framework_device)
      continue;
    const auto why_not = obstacle(seen, vendor);
    choice.reasons.push_back(
        formatted("{} ({}): {}", vendor.framework_device, vendor.title, why_not.value_or("usable")));
    if (why_not) continue;
    choice.device = vendor.framework_device;
    return choice;
  }
  if (!required.empty()) {
    choice.device.clear();
    choice.report = judge(seen);
    std::erase_if(choice.report.findings, [](const Finding& finding) { return finding.status != Status::fail; });
    if (choice.report.findings.empty()) {
      choice.report.findings.push_back({.code = "accelerator-required",
                                        .status = Status::fail,
                                        .subject = required,
                                        .summary = "no accelerator is usable",
                                        .evidence = choice.reasons,
                                        .fixes = {advice("Run gpuready for the whole report.")}});
    }
  }
  return choice;
}

}  // namespace gpuready
