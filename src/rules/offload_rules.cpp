// Device code for AMD and Intel GPUs.
#include "model/offload_fit.hpp"
#include "rules/rules.hpp"

namespace gpuready {

Finding judge_offload_code(const Subject& subject, const GpuTarget& gpu) {
  const auto& name = subject.package.name;
  const bool xnack = subject.context.variables()["HSA_XNACK"] == "1";
  // Each file is needed, so the worst decides.
  Fit worst = Fit::no_code;
  const CodeFile* culprit = nullptr;
  for (const auto& file : subject.package.files) {
    const auto fit = gpu.vendor == Vendor::amd ? fit_bundles(file.code, gpu.arch, xnack)
                                               : fit_sycl(file.code, gpu.vendor == Vendor::intel ? gpu.arch : "");
    if (fit > worst && gpu.vendor != Vendor::habana) std::tie(worst, culprit) = std::pair(fit, &file);
  }
  if (culprit == nullptr) return {.code = "no-device-code", .subject = name, .summary = name + " is built for {}"};
  auto targets = culprit->code.bundles.size() == 1 ? culprit->code.bundles.front().targets : culprit->code.targets();
  const Strings evidence{formatted("{} holds {}.", subject.shown(culprit->path),
                                   targets.empty() ? "code that cannot be read" : join(targets, ", "))};
  const auto found = [&](const char* code, Status status, const std::string& summary) {
    return Finding{.code = code, .status = status, .subject = name, .summary = summary, .evidence = evidence};
  };
  switch (worst) {
    case Fit::native:
      return found("arch-built", Status::pass, name + " has code for {}");
    case Fit::jit:
      return found("jit-only", Status::warn, name + " runs on {} only after its SPIR-V is compiled");
    case Fit::partial:
      return found("arch-partly-built", Status::warn, formatted("part of {} has no code for {{}}", name));
    case Fit::none:
      return found("arch-not-built", Status::fail, name + " has no code for {}");
    default:
      return found("code-unknown", Status::not_checked, name + " may or may not have code for {}");
  }
}

}  // namespace gpuready
