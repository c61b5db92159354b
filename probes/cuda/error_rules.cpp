// What the driver's error numbers mean.
#include "judge/blame.hpp"
#include "judge/device_errors.hpp"
#include "probes/cuda/rules.hpp"

namespace gpuready {
namespace {

constexpr int out_of_memory = 2;

constexpr int system_call_failed = 304;

constexpr int device_unavailable = 46;

// Older drivers give this for a GPU that is taken.
constexpr int invalid_device = 101;

void name_holders(const Context& context, const std::vector<GpuProcess>& processes, Finding& finding) {
  const auto ids = mapped(processes, [](const GpuProcess& process) { return std::to_string(process.id); });
  if (std::ranges::all_of(processes, &GpuProcess::is_own)) {
    finding.evidence.push_back(formatted("Only your own processes are on it: {}.", listed(ids)));
    finding.fixes = {advice(formatted("Wait for them or end them; `ps -fp {}` shows what they are.", join(ids, ",")))};
    return;
  }
  finding.evidence.push_back(formatted("Other people's processes are on it: {}.", listed(ids)));
  if (context.job.exists())
    finding.fixes = node_fixes(context, "If this job should have the whole GPU, send this report to the admins.");
}

}  // namespace

void blame_mps(const Context& context, Finding& finding) {
  constexpr const char* name = "CUDA_MPS_PIPE_DIRECTORY";
  if (!context.variables().has(name)) return;
  if (finding.code != "mps-unreachable")
    finding.fixes = {advice("Start the MPS daemon again in this job. Its clients wait while it serves another user.")};
  finding.code = "mps-unreachable";
  finding.owner = Owner::user;
  finding.evidence.push_back(formatted("{} says where that MPS daemon is.", assignment(context, name)));
  finding.fixes.push_back(command(formatted("unset {}", name)));
}

Finding finding_for_cuda_error(const Context& context, const Missing& error, const std::string& subject) {
  Finding finding{.code = "driver-failed",
                  .status = Status::fail,
                  .owner = Owner::node,
                  .subject = subject,
                  .fixes = node_fixes(context, "")};
  if (error.reason == Absence::absent) {
    finding.code = "libcuda-broken";
    finding.summary = formatted("libcuda has no {}, which every driver has", error.call);
    return finding;
  }
  finding.summary = formatted("{}: {} failed with error {}", subject, error.call, error.code);
  finding.cause = formatted("{} {}", error.call, error.code);
  const auto known = cuda_errors().find(error.code);
  if (known == cuda_errors().end()) return finding;
  const auto& meaning = known->second;
  finding.code = Code::stated(meaning.finding);
  finding.summary = formatted("{}: {}", subject, meaning.cause);
  finding.evidence = {formatted("{} returned {}.", error.call, cuda_error_text(error.code))};
  finding.owner = meaning.is_users ? Owner::user : Owner::node;
  if (!meaning.fix.empty())
    finding.fixes = meaning.is_users ? Fixes{advice(meaning.fix)} : node_fixes(context, meaning.fix);
  if (!meaning.command.empty()) finding.fixes = {command(meaning.command)};
  if (meaning.only_warns) {
    finding.status = Status::warn;
    finding.evidence.emplace_back(own_kernel_refused);
  }
  if (finding.code == "mps-unreachable") blame_mps(context, finding);
  if (error.code == out_of_memory || error.code == system_call_failed) blame_memory_limit(context, finding);
  return finding;
}

Finding finding_for_stub(const Context& context, const LibraryChoice& file, bool is_opened) {
  const bool is_users = file.reason != LoadReason::loader_cache;
  return {
      .code = "libcuda-stub",
      .status = is_opened ? Status::fail : Status::warn,
      .owner = is_users ? Owner::user : Owner::node,
      .subject = file.path,
      .summary = formatted("{} is the toolkit's link stub, not the driver", file.name),
      .evidence =
          {formatted("{} comes from {}.", file.path, origin_text(context, file)),
           is_opened ? formatted("Every CUDA call would give {}.", cuda_error_text(34))
                     : "PyTorch, TensorFlow and JAX open libcuda.so.1 and are not affected; Numba and Warp would fail.",
           "Stubs belong on LIBRARY_PATH, which only the linker reads."},
      .fixes = is_users ? fixes_without(context, file)
                        : node_fixes(context, "Ask the admins to take the stubs folder out of ld.so.conf."),
      .cause = "stub",
      .harm = Harm::bad_driver_library,
      .needs_gpu = true};
}

void explain_refusal(const Context& context, const Trial& trial, Finding& finding) {
  const auto device = context.seen.node.find<CudaFacts>().value().devices->at(static_cast<std::size_t>(trial.device));
  const auto health = health_of(context, trial.device);
  const auto processes = health ? health->processes : std::nullopt;
  const bool has_no_context = trial.error->call == "cuDevicePrimaryCtxRetain";
  const bool is_taken =
      has_no_context && (trial.error->code == device_unavailable || trial.error->code == invalid_device);
  const auto tell = [&](Code code, Owner owner, const char* what, Fixes fixes) {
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

}  // namespace gpuready
