#include "base/lists.hpp"
#include "facts/allocation.hpp"
#include "rules/blame.hpp"
#include "rules/busy_devices.hpp"
#include "rules/device_errors.hpp"

namespace gpuready {
namespace {

struct Candidate {
  std::optional<Vendor> vendor;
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

Finding wrong_result(const Case& context, const Candidate& device, const Trial& trial, const MatmulResult& result) {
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

Finding judge_trial(const Case& context, const Candidate& device, const Trial& trial) {
  int units = trial.units;
  for (const auto& result : trial.results) {
    if (result.wrong_values > 0) return wrong_result(context, device, trial, result);
    units = std::min(units, result.units_used);
  }
  if (trial.error) {
    auto finding = finding_for_error(context, device.vendor.value(), *trial.error, device.subject);
    if (device.vendor == Vendor::nvidia) explain_refusal(context, trial, finding);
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

Candidate candidate_for(const Case& context, const std::string& probe, const Trial& trial) {
  for (const auto& device : context.devices) {
    const bool is_gaudi = device.vendor == Vendor::habana;
    if (names_of(device.vendor).probe != probe || (is_gaudi ? device.card : device.index) != trial.device) continue;
    Candidate candidate{device.vendor, is_gaudi ? formatted("Gaudi module {}", device.card) : device.label(),
                        device.name + (device.address ? " at " + device.address->text() : "")};
    if (trial.tile) candidate.subject += formatted(" (card {} tile {})", device.card, *trial.tile);
    if (device.vendor != Vendor::nvidia) return candidate;
    const auto& uuid = context.snapshot.node.cuda->devices->at(static_cast<std::size_t>(device.index)).uuid;
    if (!uuid.empty()) candidate.identity += formatted(" ({})", uuid);
    candidate.unit = "SM";
    return candidate;
  }
  return {std::nullopt, "the CPU", "this CPU", "core"};
}

}  // namespace

void judge_matmul(const Case& context, Report& report) {
  const auto& snapshot = context.snapshot;
  for (const auto& [probe, trials] : snapshot.trials) {
    auto findings = mapped(trials, [&, &name = probe](const Trial& trial) {
      return judge_trial(context, candidate_for(context, name, trial), trial);
    });
    excuse_busy_devices(context, findings);
    append(report.findings, findings);
  }
  const auto seen = std::ranges::count_if(
      context.devices, [](const Device& device) { return device.vendor != Vendor::habana && !device.incidental; });
  if (seen > 0 && in_job_without_gpus(context.variables())) {
    report.findings.push_back(
        {.code = "gpu-not-granted",
         .status = Status::not_checked,
         .subject = "the job",
         .summary = formatted("this job can see {} but was granted none, so none was touched",
                              counted(static_cast<std::size_t>(seen), "GPU")),
         .fixes = {advice("Ask for one, as in: sbatch --gres=gpu:1"),
                   advice("If this cluster gives whole nodes and has no --gres: export GPUREADY_WHOLE_NODES=1")}});
  }
}

}  // namespace gpuready
