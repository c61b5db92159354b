#include "base/lists.hpp"
#include "judge/blame.hpp"

namespace gpuready {
namespace {

struct Candidate {
  // Null for the CPU.
  const Vendor* vendor = nullptr;
  // "GPU 0", "the CPU".
  std::string subject;
  // For a ticket.
  std::string identity;
  // What its units are called, if a kernel can tell them apart.
  std::string unit;
};

std::string precision_text(const MatmulResult& result) {
  return std::array{"FP32", "FP64", "tensor-core"}.at(static_cast<std::size_t>(result.precision));
}

Finding wrong_result(const Context& context, const Candidate& device, const Trial& trial, const MatmulResult& result) {
  Finding finding{.code = "matmul-wrong", .status = Status::fail, .owner = Owner::node, .subject = device.subject};
  if (result.unwritten_values == result.values) {
    finding.summary = formatted("{} reported success, but computed nothing", device.subject);
    finding.evidence = {formatted("All {} {} outputs still hold the poison that they were filled with.", result.values,
                                  precision_text(result))};
  } else {
    const auto& first = result.first_wrong.value();
    finding.summary = formatted("{} computed {} of {} {} values wrongly", device.subject, result.wrong_values,
                                result.values, precision_text(result));
    finding.evidence = {
        formatted("The first{} has the bits {:#x}, not {:#x} (inputs from seed {}).",
                  first.unit && !device.unit.empty() ? formatted(", from {} {},", device.unit, *first.unit) : "",
                  first.seen_bits, first.expected_bits, trial.seed)};
  }
  finding.evidence.push_back(formatted("Results from {} cannot be trusted.", device.identity));
  finding.fixes = node_fixes(context, "");
  return finding;
}

Finding judge_trial(const Context& context, const Candidate& device, const Trial& trial) {
  int units = trial.units;
  for (const auto& result : trial.results) {
    if (result.wrong_values > 0) return wrong_result(context, device, trial, result);
    units = std::min(units, result.units_used);
  }
  if (trial.error) {
    auto finding = device.vendor->judge_error(context, *trial.error, device.subject, &trial);
    finding.evidence.push_back(formatted("{} is {}.", device.subject, device.identity));
    return finding;
  }
  const auto precisions = listed(mapped(trial.results, precision_text));
  Finding finding{.code = "matmul-exact",
                  .owner = Owner::node,
                  .subject = device.subject,
                  .summary = formatted("{}: {} exact", device.subject, precisions)};
  if (!device.unit.empty())
    finding.summary += formatted(" on {} of {}", units, counted(static_cast<std::size_t>(trial.units), device.unit));
  if (!trial.kernel.empty()) finding.evidence = {formatted("The kernel was {}.", trial.kernel)};
  if (units < trial.units) {
    finding.code = "matmul-incomplete";
    finding.status = Status::not_checked;
    finding.evidence.push_back(
        formatted("No work reached the other {}s. MPS and other forms of sharing can hold them back.", device.unit));
    finding.fixes = {advice("If this job should have the whole device, send this report to the admins.")};
  }
  return finding;
}

Candidate candidate_for(const Context& context, const std::string& probe, const Trial& trial) {
  for (const auto& device : context.devices) {
    const auto& vendor = vendor_named(device.vendor);
    if (vendor.name != probe || device.trial_index() != trial.device) continue;
    Candidate candidate{&vendor, device.trial_label(), device.name, std::string(vendor.unit)};
    if (trial.tile) candidate.subject += formatted(" (card {} tile {})", device.card, *trial.tile);
    if (device.address) candidate.identity += " at " + device.address->text();
    if (!device.uuid.empty()) candidate.identity += formatted(" ({})", device.uuid);
    return candidate;
  }
  return {nullptr, "the CPU", "this CPU", "core"};
}

// `findings` has one for each device of a vendor. A busy device is only a warning while another can be used.
void excuse_busy_devices(const Context& context, Findings& findings) {
  Strings usable;
  for (const auto& finding : findings) {
    if (finding.status != Status::fail) usable.push_back(finding.subject);
  }
  for (auto& finding : findings) {
    // A workstation may keep one GPU for its screen.
    const bool is_set_aside = finding.code == "gpu-prohibited" && !context.job.exists();
    if (usable.empty() || !(finding.code == "gpu-busy" || finding.code == "memory-limit" || is_set_aside)) continue;
    finding.status = Status::warn;
    finding.evidence.push_back(formatted("{} can still be used.", listed(usable, 3)));
  }
}

}  // namespace

void judge_matmul(const Context& context, Findings& findings) {
  for (const auto& [probe, trials] : context.seen.node.trials) {
    auto own = mapped(trials, [&, &name = probe](const Trial& trial) {
      return judge_trial(context, candidate_for(context, name, trial), trial);
    });
    excuse_busy_devices(context, own);
    append(findings, own);
  }
  const auto seen = std::ranges::count_if(context.devices, [](const Device& device) {
    return vendor_named(device.vendor).python_probe == nullptr && !device.incidental;
  });
  if (seen > 0 && context.job.lacks_gpus()) {
    findings.push_back(
        {.code = "gpu-not-granted",
         .status = Status::not_checked,
         .subject = "the job",
         .summary = formatted("this job can see {} but was granted none, so none was touched",
                              counted(static_cast<std::size_t>(seen), "GPU")),
         .fixes = {advice(formatted("Ask for one, as in: {}", context.scheduler().submit_with_gpu)),
                   advice("If this cluster gives whole nodes and has no --gres: export GPUREADY_WHOLE_NODES=1")}});
  }
}

}  // namespace gpuready
