#include "rules/busy_devices.hpp"

#include "base/lists.hpp"
#include "facts/allocation.hpp"
#include "rules/blame.hpp"

namespace gpuready {
namespace {

constexpr int device_unavailable = 46;
// Older drivers give this for a GPU that is taken.
constexpr int invalid_device = 101;

void name_holders(const Case& context, const std::vector<GpuProcess>& processes, Finding& finding) {
  const auto ids = mapped(processes, [](const GpuProcess& process) { return std::to_string(process.id); });
  if (std::ranges::all_of(processes, &GpuProcess::is_own)) {
    finding.evidence.push_back(formatted("Only your own processes are on it: {}.", listed(ids)));
    finding.fixes = {advice(formatted("Wait for them or end them; `ps -fp {}` shows what they are.", join(ids, ",")))};
    return;
  }
  finding.evidence.push_back(formatted("Other people's processes are on it: {}.", listed(ids)));
  if (in_job(context.variables()))
    finding.fixes = node_fixes(context, "If this job should have the whole GPU, send this report to the admins.");
}

}  // namespace

const GpuHealth* health_of(const Case& context, int device) {
  const auto& all = context.snapshot.node.health;
  return all && *all ? find_by(**all, device, &GpuHealth::device) : nullptr;
}

void explain_refusal(const Case& context, const Trial& trial, Finding& finding) {
  const auto& device = context.snapshot.node.cuda->devices->at(static_cast<std::size_t>(trial.device));
  const auto* health = health_of(context, trial.device);
  const auto processes = health != nullptr ? health->processes : std::nullopt;
  const bool has_no_context = trial.error->call == "cuDevicePrimaryCtxRetain";
  const bool is_taken =
      has_no_context && (trial.error->code == device_unavailable || trial.error->code == invalid_device);
  const auto tell = [&](const char* code, Owner owner, const char* what, Fixes fixes) {
    finding.code = code;
    finding.owner = owner;
    finding.summary = formatted("{} {}", finding.subject, what);
    finding.fixes = std::move(fixes);
    finding.cause = what;
  };
  // From a container, or with MIG, the processes of others cannot be seen.
  const bool is_unused = processes && processes->empty() && health->has_mig != true && !context.in_container();
  if (has_no_context && device.is_prohibited()) {
    tell("gpu-prohibited", Owner::node, "is in prohibited mode, in which no program may use it",
         node_fixes(context, "Ask the admins to set its compute mode: nvidia-smi -c DEFAULT"));
  } else if (is_taken && is_unused && !device.is_exclusive()) {
    tell("driver-failed", Owner::node, "is unavailable, although it may be shared and no process is on it",
         node_fixes(context, ""));
  } else if (is_taken) {
    tell("gpu-busy", Owner::user,
         device.is_exclusive() ? "is in exclusive mode, and another process holds it" : "is busy or unavailable",
         {advice(cuda_errors().at(device_unavailable).fix)});
  }
  if (finding.code == "gpu-busy" && processes && !processes->empty()) name_holders(context, *processes, finding);
}

void excuse_busy_devices(const Case& context, Findings& findings) {
  Strings usable;
  for (const auto& finding : findings) {
    if (finding.status != Status::fail) usable.push_back(finding.subject);
  }
  for (auto& finding : findings) {
    // A workstation may keep one GPU for its screen.
    const bool is_set_aside = finding.code == "gpu-prohibited" && !in_job(context.variables());
    if (usable.empty() || !(finding.code == "gpu-busy" || finding.code == "memory-limit" || is_set_aside)) continue;
    finding.status = Status::warn;
    finding.evidence.push_back(formatted("{} can still be used.", listed(usable, 3)));
  }
}

}  // namespace gpuready
