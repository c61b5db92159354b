#include "rules/device_errors.hpp"

#include <cerrno>

#include "facts/allocation.hpp"
#include "rules/blame.hpp"

namespace gpuready {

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
  Finding finding{.code = "driver-failed",
                  .status = Status::fail,
                  .owner = Owner::node,
                  .subject = subject,
                  .fixes = node_fixes(context, ""),
                  .cause = formatted("{} {} {}", error.call, error.code, error.detail)};
  if (vendor != Vendor::habana) {
    finding.summary = formatted("{}: {} failed with error {}", subject, error.call,
                                vendor == Vendor::intel ? formatted("{:#x}", error.code) : std::to_string(error.code));
    const std::map<int, const char*> meanings{{0x70000001, "The device was lost."},
                                              {0x70000003, "Its memory is full."},
                                              {0x70020000, "Intel's compiler library, libigc, is missing."}};
    if (meanings.contains(error.code)) finding.evidence = {meanings.at(error.code)};
    return finding;
  }
  finding.evidence = {error.detail.empty() ? formatted("Python ended with status {}.", error.code)
                                           : "Python said: " + error.detail};
  const auto said = lower(error.detail);
  if (said.contains("acquire") || said.contains("no device") || said.contains("busy")) {
    finding.code = "gpu-busy";
    finding.summary = subject + " could not be acquired; a Gaudi card takes one process at a time";
    finding.fixes = node_fixes(
        context, "See who holds it with hl-smi. Software of another release than the driver fails in the same way.");
    return finding;
  }
  finding.summary = formatted("habana_frameworks is installed, but {}",
                              error.call == "import" ? "does not import" : "failed in the matmul on " + subject);
  finding.code = "gaudi-software-broken";
  finding.owner = Owner::user;
  finding.evidence.emplace_back("A script that catches this error would run on the CPU without a word.");
  finding.fixes = {advice("Install the Gaudi software of the driver's release again, or use its container image.")};
  return finding;
}

Finding finding_for_closed_device(const Case& context, const DeviceFile& file) {
  const bool was_not_asked_for = file.error == EPERM && !in_job(context.variables());
  const auto* why = file.error == EPERM    ? "A device cgroup closes it, as it does outside a job that asked for one."
                    : file.error == EACCES ? "The file's permissions shut this user out."
                                           : "It does not exist, as in a container that was not given the device.";
  return {.code = "gpu-not-permitted",
          .status = Status::fail,
          .owner = was_not_asked_for ? Owner::user : Owner::node,
          .subject = file.path,
          .summary = formatted("this process may not open {}, so it has no device", file.path),
          .evidence = {why},
          .fixes = was_not_asked_for
                       ? Fixes{advice("Ask Slurm for a GPU, as in: srun --gres=gpu:1 gpuready")}
                       : node_fixes(context,
                                    formatted("Ask the admins for access to {}; its group is usually render or video.",
                                              file.path))};
}

Finding finding_for_missing_runtime(const Case& context, Vendor vendor, const std::string& library,
                                    const Missing& why) {
  return {.code = "runtime-missing",
          .status = Status::fail,
          .owner = Owner::node,
          .subject = library,
          .summary = formatted("this machine has {} GPUs, but {} {}", names_of(vendor).title, library,
                               why.detail.empty() ? "is not installed" : "does not load"),
          .evidence = why.detail.empty() ? Strings{} : Strings{"The loader says: " + why.detail},
          .fixes = node_fixes(context, "Ask the admins to install it, or which module adds it.")};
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
