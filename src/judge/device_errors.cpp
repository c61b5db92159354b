#include "judge/device_errors.hpp"

#include <cerrno>

#include "judge/blame.hpp"

namespace gpuready {

void blame_memory_limit(const Context& context, Finding& finding) {
  const auto& limits = context.seen.node.limits;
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

Finding finding_for_call(const Context& context, const Missing& error, const std::string& subject,
                         const CallError& meaning) {
  Finding finding{.code = "driver-failed",
                  .status = Status::fail,
                  .owner = Owner::node,
                  .subject = subject,
                  .summary = formatted("{}: {} failed with error {}", subject, error.call, meaning.number),
                  .evidence = meaning.evidence,
                  .fixes = node_fixes(context, ""),
                  .cause = formatted("{} {} {}", error.call, error.code, error.detail)};
  if (error.reason == Absence::absent) {
    finding.code = "matmul-not-run";
    finding.status = Status::not_checked;
    finding.summary = formatted("{} was not proved: {}", subject,
                                error.call.empty() ? error.detail : "the driver has no " + error.call);
    finding.fixes.clear();
  } else if (meaning.is_out_of_memory) {
    finding.code = "gpu-busy";
    finding.owner = Owner::user;
    finding.evidence = {"Too little memory is free, most often because other processes hold it."};
    finding.fixes = {advice("Wait for them, or use another GPU.")};
    blame_memory_limit(context, finding);
  } else if (meaning.refuses_kernel) {
    finding.code = "kernel-rejected";
    finding.status = Status::warn;
    finding.evidence = {own_kernel_refused};
  }
  return finding;
}

Finding finding_for_closed_device(const Context& context, const DeviceFile& file) {
  const auto* why = file.error == EPERM    ? "A device cgroup closes it, as it does outside a job that asked for one."
                    : file.error == EACCES ? "The file's permissions shut this user out."
                                           : "It does not exist, as in a container that was not given the device.";
  Finding finding{.code = "gpu-not-permitted",
                  .status = Status::fail,
                  .subject = file.path,
                  .summary = formatted("this process may not open {}, so it has no device", file.path),
                  .evidence = {why}};
  if (file.error == EPERM && !context.job.exists()) {
    finding.fixes = {advice(formatted("Ask {} for a GPU, as in: {} gpuready", context.scheduler().title,
                                      context.scheduler().start_with_gpu))};
  } else if (file.error == ENOENT && context.in_container()) {
    finding.fixes = {advice(container_advice("the GPUs"))};
  } else {
    finding.owner = Owner::node;
    finding.fixes = node_fixes(
        context, formatted("Ask the admins for access to {}; its group is usually render or video.", file.path));
  }
  return finding;
}

void blame_for_loading(const Context& context, const std::string& message, Finding& finding) {
  // "FILE: REASON", or "LIBRARY: version `V' not found (required by FILE)".
  const auto file = choice_behind(context, std::string(before(message, ": ")));
  if (file.reason != LoadReason::loader_cache) {
    finding.owner = Owner::user;
    finding.fixes = fixes_without(context, file);
  }
  if (message.contains("failed to map segment") || message.contains("annot allocate memory"))
    blame_memory_limit(context, finding);
}

Finding finding_for_missing_runtime(const Context& context, std::string_view vendor, const std::string& library,
                                    const Missing& why) {
  Finding finding{.code = "runtime-missing",
                  .status = Status::fail,
                  .owner = Owner::node,
                  .subject = library,
                  .summary = formatted("this machine has {} GPUs, but {} {}", vendor_named(vendor).title, library,
                                       why.detail.empty() ? "is not installed" : "does not load"),
                  .evidence = why.detail.empty() ? Strings{} : Strings{"The loader says: " + why.detail},
                  .fixes = node_fixes(context, "Ask the admins to install it, or which module adds it.")};
  blame_for_loading(context, why.detail, finding);
  if (finding.owner == Owner::node && context.in_container()) {
    finding.owner = Owner::user;
    finding.fixes = {advice("Install it in the container's image.")};
  }
  finding.harm = Harm::absent_driver_library;
  return finding;
}

std::string container_advice(std::string_view what) {
  Strings options;
  append(options, mapped(vendors(), &Vendor::container_option));
  std::erase(options, "");
  return formatted("Start the container with {}: apptainer exec {}.", what, join(options, ", or "));
}

}  // namespace gpuready
