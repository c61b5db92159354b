// What the user's own frameworks did when --deep ran them.
#include "base/lists.hpp"
#include "judge/rules.hpp"

namespace gpuready {
namespace {

Finding judge_framework(const Context& context, const FrameworkTrial& trial, std::size_t expected) {
  const auto& name = trial.package;
  Finding finding{.code = "framework-failed",
                  .status = Status::fail,
                  .subject = name,
                  .fixes = {advice(formatted(
                      "Give its message to `gpuready explain -`, or install {} again in a fresh environment.", name))}};
  if (!trial.error.empty()) {
    finding.summary = formatted("{} failed in {}", name, trial.failed_in);
    finding.evidence = {"Python said: " + trial.error};
    return finding;
  }
  if (const auto* wrong = find_by(trial.operations, true, [](const Operation& one) { return one.wrong_values > 0; })) {
    finding.code = "framework-wrong";
    finding.summary = formatted("{} computed {} of {} values of a {} wrongly on {}", name, wrong->wrong_values,
                                wrong->values, wrong->name, wrong->device);
    finding.fixes = {advice(formatted(
        "Do not trust its results. Try another release of {}; if that is wrong too, send this report to the admins.",
        name))};
    return finding;
  }
  Strings devices;
  for (const auto& operation : trial.operations) {
    if (operation.ran_on != "cpu" && operation.ran_on == operation.device) add_once(devices, operation.device);
  }
  const auto* strayed = find_by(trial.operations, true, [](const Operation& one) { return one.ran_on != one.device; });
  if (devices.size() < expected || strayed != nullptr) {
    finding.code = "framework-on-cpu";
    finding.summary =
        strayed != nullptr ? formatted("{} was asked for {} and computed on {}", name, strayed->device, strayed->ran_on)
        : devices.empty() ? formatted("{} sees no GPU, though this process has {}; it would use the CPU without a word",
                                      name, expected)
                          : formatted("{} sees only {} of the {}", name, devices.size(), counted(expected, "GPU"));
    if (!trial.remark.empty()) finding.evidence = {"It said: " + trial.remark};
    finding.fixes = {advice(formatted("Install a build of {} for these GPUs and this driver.", name))};
    if (const auto& fix = notes_on(name).on_cpu_fix; !fix.empty()) finding.fixes.push_back(command(fix));
    return finding;
  }
  finding = {.code = "framework-works",
             .subject = name,
             .summary = trial.operations.empty() ? name + " imports; it computes only on a GPU"
                                                 : formatted("{}: matmul and convolution right on {}", name,
                                                             devices.empty() ? "the CPU" : listed(devices))};
  if (devices.empty() && context.wants_gpu()) {
    finding.status = Status::not_checked;
    finding.summary += ", but it has not run on a GPU";
    finding.fixes = {
        advice(formatted("Run it in a job, as in: {} gpuready --deep", context.scheduler().start_with_gpu))};
  }
  return finding;
}

Finding judge_import_trial(const FrameworkTrial& trial) {
  if (trial.error.empty())
    return {.code = "framework-works", .subject = "the imports", .summary = "every import that was tried works"};
  return {.code = "framework-failed",
          .status = Status::fail,
          .subject = std::string(top_module(after(trial.failed_in, "import of "))),
          .summary = trial.failed_in + " failed",
          .evidence = {"Python said: " + trial.error},
          .fixes = {advice("Give its message to `gpuready explain -`, or install that package again.")}};
}

}  // namespace

void judge_frameworks(const Context& context, Findings& findings) {
  const auto expected =
      context.job.lacks_gpus() || !context.seen.node.withheld.empty()
          ? 0
          : std::ranges::count_if(context.devices, [&](const Device& device) {
              return !device.incidental && contains(context.destination.gpus, device.vendor, &GpuKind::vendor);
            });
  for (const auto& [probe, trial] : context.launch.frameworks) {
    auto finding = trial.package.empty() ? judge_import_trial(trial)
                                         : judge_framework(context, trial, static_cast<std::size_t>(expected));
    finding.harm = trial.package.empty() ? Harm::import : Harm::seen;
    finding.is_symptom = true;
    findings.push_back(std::move(finding));
  }
}

}  // namespace gpuready
