#include "rules/cuda_errors.hpp"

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
