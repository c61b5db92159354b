#include "base/lists.hpp"
#include "facts/allocation.hpp"
#include "rules/blame.hpp"
#include "rules/device_errors.hpp"
#include "rules/rules.hpp"

namespace gpuready {
namespace {

// What goes wrong inside a BLAS is no evidence about the node.
void blame_library(const Timings& timings, Finding& finding) {
  if (timings.library.empty() || finding.owner == Owner::user) return;
  finding.owner = Owner::user;
  finding.evidence.push_back(formatted("The library is {}.", timings.source));
  finding.fixes = {advice("Run it again with --built-in. If that works, install the library again.")};
}

void judge_side(const Case& context, const Timings& timings, const std::string& subject, Report& report) {
  if (const auto* wrong = find_by(timings.rows, false, &Timing::is_right)) {
    Finding finding{
        .code = "matmul-wrong",
        .status = Status::fail,
        .owner = Owner::node,
        .subject = subject,
        .summary = formatted("{} got the {} product of size {} wrong, with {}", subject, wrong->precision, wrong->size,
                             timings.library.empty() ? "gpuready's own code" : timings.library),
        .fixes = node_fixes(context, "")};
    blame_library(timings, finding);
    report.add(finding);
  } else if (!timings.rows.empty()) {
    report.add(Finding{
        .code = "bench-verified", .subject = subject, .summary = formatted("every product on {} was right", subject)});
  }
}

}  // namespace

Report judge_race(const Snapshot& snapshot, const Question& question, const Race& race) {
  auto report = judge_devices(snapshot, question);
  const Case context{snapshot, question, report.targets, report.devices};
  std::erase_if(report.findings, [](const Finding& finding) { return finding.status == Status::pass; });
  if (race.on_cpu) judge_side(context, *race.on_cpu, "the CPU", report);
  if (race.on_device) judge_side(context, *race.on_device, race.device->label(), report);
  if (race.on_device && race.on_device->error) {
    auto finding = finding_for_error(context, race.device->vendor, *race.on_device->error, race.device->label());
    blame_library(*race.on_device, finding);
    report.add(finding);
  }
  if (!race.device && contains(report.devices, false, &Device::incidental) && report.status() == Status::pass) {
    report.add(
        Finding{.code = "matmul-not-run",
                .status = Status::not_checked,
                .subject = report.devices.front().label(),
                .summary = formatted("bench cannot time {}, so only the CPU was timed", report.devices.front().name),
                .fixes = {advice("Time it with the vendor's own PyTorch.")}});
  } else if (!race.device && report.status() == Status::pass) {
    report.add(Finding{.code = "no-gpu-here",
                       .owner = Owner::node,
                       .subject = "this machine",
                       .summary = formatted("{}, so only the CPU was timed, which is the right answer here",
                                            in_job(context.variables()) ? "this job has no GPU" : "there is no GPU"),
                       .fixes = {advice("To time a GPU: srun --gres=gpu:1 --cpus-per-task=4 gpuready bench")}});
  }
  report.settle();
  return report;
}

}  // namespace gpuready
