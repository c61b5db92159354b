#include "base/lists.hpp"
#include "judge/blame.hpp"

namespace gpuready {
namespace {

// What goes wrong inside a BLAS is no evidence about the node.
void blame_library(const Timings& timings, Finding& finding) {
  if (timings.library.empty() || finding.owner == Owner::user) return;
  finding.owner = Owner::user;
  finding.evidence.push_back(formatted("The library is {}.", timings.source));
  finding.fixes = {advice("Run it again with --built-in. If that works, install the library again.")};
}

void judge_side(const Context& context, const Timings& timings, const std::string& subject, Report& report) {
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

Report judge_race(const Case& seen, const Race& race) {
  auto report = judge(seen);
  const Context context{seen, report.destination, report.devices};
  std::erase_if(report.findings, [](const Finding& finding) { return finding.status == Status::pass; });
  if (race.on_cpu) judge_side(context, *race.on_cpu, "the CPU", report);
  if (race.on_device) judge_side(context, *race.on_device, race.device->label(), report);
  if (race.on_device && race.on_device->error) {
    auto finding =
        vendor_named(race.device->vendor).judge_error(context, *race.on_device->error, race.device->label(), nullptr);
    blame_library(*race.on_device, finding);
    report.add(finding);
  }
  if (!race.device && contains(report.devices, false, &Device::incidental) && report.status() == Status::pass) {
    report.add(
        Finding{.code = "matmul-not-run",
                .status = Status::not_checked,
                .subject = report.devices.front().label(),
                .summary = formatted("bench cannot time {}, so only the CPU was timed", report.devices.front().name),
                .fixes = {advice("Time it with the vendor's own framework.")}});
  } else if (!race.device && report.status() == Status::pass) {
    report.add(Finding{.code = "no-gpu-here",
                       .owner = Owner::node,
                       .subject = "this machine",
                       .summary = formatted("{}, so only the CPU was timed, which is the right answer here",
                                            context.job.exists() ? "this job has no GPU" : "there is no GPU"),
                       .fixes = {advice(formatted("To time a GPU: {} --cpus-per-task=4 gpuready bench",
                                                  context.scheduler().start_with_gpu))}});
  }
  settle(SiteSettings{}, report);
  return report;
}

}  // namespace gpuready
