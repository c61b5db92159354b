#include "base/lists.hpp"
#include "judge/rules.hpp"

namespace gpuready {
namespace {

// Imports and loading take this long in any job.
constexpr double usual_start_seconds = 60;

Finding judge_gpu(const UsageLog& log, const GpuUsage& gpu) {
  Finding finding{.code = "gpu-worked", .subject = gpu.label};
  const auto memory = gpu.peak_mebibytes ? size_text(static_cast<std::uint64_t>(*gpu.peak_mebibytes) << 20U) : "";
  const auto holding =
      memory.empty()
          ? ""
          : formatted(
                "Its memory use reached {}{}.", memory,
                gpu.total_mebibytes ? " of " + size_text(static_cast<std::uint64_t>(*gpu.total_mebibytes) << 20U) : "");
  if (!gpu.peak_percent) {
    finding = {.code = "usage-unknown",
               .status = Status::not_checked,
               .subject = gpu.label,
               .summary = formatted("the log has no utilisation for {}", gpu.label),
               .fixes = {advice("Log utilization.gpu too. A MIG instance reports none.")}};
  } else if (gpu.spells.empty()) {
    const bool was_opened = gpu.peak_mebibytes > 100;
    finding = {
        .code = "gpu-idle",
        .status = Status::warn,
        .subject = gpu.label,
        .summary = formatted("{} sat idle for all {}", gpu.label, log.span_text(gpu.seconds)),
        .fixes = {was_opened ? advice("Something opened it, but gave it no work. Move the model and the data to it.")
                  : std::ranges::any_of(log.gpus, [](const GpuUsage& other) { return !other.spells.empty(); })
                      ? advice("Ask for only the GPUs that the program uses.")
                      : command(formatted("{} gpuready check --deep", schedulers().front().start_with_gpu))}};
  } else {
    const auto idle = gpu.seconds - gpu.busy_seconds;
    finding.summary = formatted("{} worked for {} of {} ({:.0f}%), and sat idle for {}", gpu.label,
                                log.span_text(gpu.busy_seconds), log.span_text(gpu.seconds),
                                100 * gpu.busy_seconds / std::max(gpu.seconds, 1e-9), log.span_text(idle));
    finding.evidence = {formatted("It worked {}.", listed(mapped(gpu.spells,
                                                                 [&](const Spell& spell) {
                                                                   return formatted("from {} to {}",
                                                                                    log.moment_text(spell.start),
                                                                                    log.moment_text(spell.end));
                                                                 }),
                                                          3)),
                        formatted("While it did, its utilisation averaged {:.0f}% and reached {:.0f}%.",
                                  gpu.mean_busy_percent, *gpu.peak_percent)};
    if (gpu.spells.size() > 1)
      finding.evidence.push_back(
          formatted("Its longest idle stretch was {}.", log.span_text(gpu.longest_idle_seconds)));
    if (idle > gpu.busy_seconds && idle > usual_start_seconds) {
      finding.code = "gpu-idle";
      finding.status = Status::warn;
      finding.fixes = {advice(gpu.spells.size() > 3
                                  ? "It waits between bursts: give the data loader more workers and the job more "
                                    "cores, or use larger batches."
                                  : "Do the CPU-only steps, such as installing and preparing data, in a CPU job.")};
    }
  }
  if (!holding.empty()) finding.evidence.push_back(holding);
  return finding;
}

}  // namespace

Report judge_usage(const UsageLog& log, const std::string& name) {
  Report report{.findings = mapped(log.gpus, [&](const GpuUsage& gpu) { return judge_gpu(log, gpu); })};
  if (log.gpus.empty()) {
    report.add(Finding{.code = "usage-unknown",
                       .status = Status::not_checked,
                       .subject = name,
                       .summary = name + " has no readings",
                       .fixes = {advice("The job may have ended before its monitor wrote one.")}});
  }
  settle(SiteSettings{}, report);
  return report;
}

}  // namespace gpuready
