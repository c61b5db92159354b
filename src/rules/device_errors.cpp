#include "rules/device_errors.hpp"

#include <cerrno>

#include "facts/allocation.hpp"
#include "rules/blame.hpp"

namespace gpuready {
namespace {

// CUDA and HIP agree on these.
constexpr int out_of_memory = 2;
constexpr int system_call_failed = 304;

constexpr const char* own_kernel_refused =
    "That was gpuready's own kernel, so the GPU is not proved. Yours may still load.";

// Of HIP and Level Zero.
Finding finding_for_numbered_error(const Case& context, Vendor vendor, const Missing& error,
                                   const std::string& subject) {
  const bool is_intel = vendor == Vendor::intel;
  Finding finding{.code = "driver-failed",
                  .status = Status::fail,
                  .owner = Owner::node,
                  .subject = subject,
                  .summary = formatted("{}: {} failed with error {}", subject, error.call,
                                       is_intel ? formatted("{:#x}", error.code) : std::to_string(error.code)),
                  .fixes = node_fixes(context, "")};
  const std::map<int, const char*> meanings{{0x70000001, "The device was lost."},
                                            {0x70020000, "Intel's compiler library, libigc, is missing."}};
  if (meanings.contains(error.code)) finding.evidence = {meanings.at(error.code)};
  if (is_intel ? error.code == 0x70000002 || error.code == 0x70000003 : error.code == out_of_memory) {
    finding.code = "gpu-busy";
    finding.owner = Owner::user;
    finding.evidence = {"Too little memory is free, most often because other processes hold it."};
    finding.fixes = {advice("Wait for them, or use another GPU.")};
    blame_memory_limit(context, finding);
  } else if (error.call == "hipModuleLoadData" || (error.call == "zeModuleCreate" && finding.evidence.empty())) {
    finding.code = "kernel-rejected";
    finding.status = Status::warn;
    finding.evidence = {own_kernel_refused};
  }
  return finding;
}

Finding finding_for_gaudi_error(const Case& context, const Missing& error, const std::string& subject) {
  Finding finding{
      .code = "gpu-busy",
      .status = Status::fail,
      .subject = subject,
      .summary = subject + " could not be acquired; a Gaudi card takes one process at a time",
      .evidence = {error.detail.empty() ? formatted("Python ended with status {}.", error.code)
                                        : "Python said: " + error.detail},
      .fixes = node_fixes(
          context, "See who holds it with hl-smi. Software of another release than the driver fails in the same way.")};
  const auto said = lower(error.detail);
  if (said.contains("acquire") || said.contains("no device") || said.contains("busy")) return finding;
  finding.code = "gaudi-software-broken";
  finding.summary = formatted("habana_frameworks is installed, but {}",
                              error.call == "import" ? "does not import" : "failed in the matmul on " + subject);
  finding.subject = "torch";
  finding.is_about_software = true;
  finding.evidence.emplace_back("A script that catches this error would run on the CPU without a word.");
  finding.fixes = {advice("Install the Gaudi software of the driver's release again, or use its container image.")};
  return finding;
}

}  // namespace

void blame_memory_limit(const Case& context, Finding& finding) {
  const auto& limits = context.snapshot.context.limits;
  if (!limits || !limits->address_space_bytes) return;
  finding.code = "memory-limit";
  finding.owner = Owner::user;
  finding.evidence.push_back(
      formatted("`ulimit -v` limits this process to {} of addresses. A GPU's driver reserves far more than it uses.",
                size_text(*limits->address_space_bytes)));
  finding.fixes = {command("ulimit -v unlimited"),
                   advice("If that is not permitted, remove the line that sets the limit. A job also inherits it from "
                          "the shell that submits it, unless sbatch is given --propagate=NONE.")};
}

void blame_mps(const Case& context, Finding& finding) {
  constexpr const char* name = "CUDA_MPS_PIPE_DIRECTORY";
  if (!context.variables().has(name)) return;
  if (finding.code != "mps-unreachable")
    finding.fixes = {advice("Start the MPS daemon again in this job. Its clients wait while it serves another user.")};
  finding.code = "mps-unreachable";
  finding.owner = Owner::user;
  finding.evidence.push_back(formatted("{} says where that MPS daemon is.", assignment(context, name)));
  finding.fixes.push_back(command(formatted("unset {}", name)));
}

Finding finding_for_cuda_error(const Case& context, const Missing& error, const std::string& subject) {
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
  finding.code = meaning.finding;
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

Finding finding_for_error(const Case& context, Vendor vendor, const Missing& error, const std::string& subject) {
  if (vendor == Vendor::nvidia) return finding_for_cuda_error(context, error, subject);
  if (error.reason == Absence::absent) {
    return {.code = "matmul-not-run",
            .status = Status::not_checked,
            .owner = Owner::node,
            .subject = subject,
            .summary = formatted("{} was not proved: {}", subject,
                                 error.call.empty() ? error.detail : "the driver has no " + error.call),
            .cause = error.call + error.detail};
  }
  auto finding = vendor == Vendor::habana ? finding_for_gaudi_error(context, error, subject)
                                          : finding_for_numbered_error(context, vendor, error, subject);
  finding.cause = formatted("{} {} {}", error.call, error.code, error.detail);
  return finding;
}

Finding finding_for_closed_device(const Case& context, const DeviceFile& file) {
  const auto* why = file.error == EPERM    ? "A device cgroup closes it, as it does outside a job that asked for one."
                    : file.error == EACCES ? "The file's permissions shut this user out."
                                           : "It does not exist, as in a container that was not given the device.";
  Finding finding{.code = "gpu-not-permitted",
                  .status = Status::fail,
                  .subject = file.path,
                  .summary = formatted("this process may not open {}, so it has no device", file.path),
                  .evidence = {why}};
  if (file.error == EPERM && !in_job(context.variables())) {
    finding.fixes = {advice("Ask Slurm for a GPU, as in: srun --gres=gpu:1 gpuready")};
  } else if (file.error == ENOENT && context.in_container()) {
    finding.fixes = {advice("Start the container with the GPUs, as in: apptainer exec --rocm")};
  } else {
    finding.owner = Owner::node;
    finding.fixes = node_fixes(
        context, formatted("Ask the admins for access to {}; its group is usually render or video.", file.path));
  }
  return finding;
}

void blame_for_loading(const Case& context, const std::string& message, Finding& finding) {
  // "FILE: REASON", or "LIBRARY: version `V' not found (required by FILE)".
  const auto file = choice_behind(context, std::string(before(message, ": ")));
  if (file.reason != LoadReason::loader_cache) {
    finding.owner = Owner::user;
    finding.fixes = fixes_without(context, file);
  }
  if (message.contains("failed to map segment") || message.contains("annot allocate memory"))
    blame_memory_limit(context, finding);
}

Finding finding_for_missing_runtime(const Case& context, Vendor vendor, const std::string& library,
                                    const Missing& why) {
  Finding finding{.code = "runtime-missing",
                  .status = Status::fail,
                  .owner = Owner::node,
                  .subject = library,
                  .summary = formatted("this machine has {} GPUs, but {} {}", names_of(vendor).title, library,
                                       why.detail.empty() ? "is not installed" : "does not load"),
                  .evidence = why.detail.empty() ? Strings{} : Strings{"The loader says: " + why.detail},
                  .fixes = node_fixes(context, "Ask the admins to install it, or which module adds it.")};
  blame_for_loading(context, why.detail, finding);
  if (finding.owner == Owner::node && context.in_container()) {
    finding.owner = Owner::user;
    finding.fixes = {advice("Install it in the container's image.")};
  }
  // PyTorch's ROCm wheels bring a copy of their own.
  finding.is_about_software = vendor == Vendor::amd && finding.owner == Owner::user;
  return finding;
}

Finding finding_for_stub(const Case& context, const LibraryChoice& file, bool is_opened) {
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
      .cause = "stub"};
}

}  // namespace gpuready
