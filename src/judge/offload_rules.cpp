// Device code that fits a GPU whole, or not at all.
#include "judge/rules.hpp"

namespace gpuready {

CodeVerdict judge_whole_files(const Subject& subject, const std::function<Fit(const DeviceCode&)>& fit) {
  const auto& name = subject.package.name;
  // Each file is needed, so the worst decides.
  Fit worst = Fit::no_code;
  const CodeFile* culprit = nullptr;
  for (const auto& file : subject.package.files) {
    if (const auto own = fit(file.code); own > worst) std::tie(worst, culprit) = std::pair(own, &file);
  }
  if (culprit == nullptr) return {{about(subject, "no-device-code", Status::pass, name + " is built for {}", {})}};
  auto architectures =
      culprit->code.bundles.size() == 1 ? culprit->code.bundles.front().architectures : culprit->code.architectures();
  const Strings evidence{formatted("{} holds {}.", subject.shown(culprit->path),
                                   architectures.empty() ? "code that cannot be read" : join(architectures, ", "))};
  const auto found = [&](Code code, Status status, const std::string& summary) {
    return CodeVerdict{{about(subject, code, status, summary, evidence)}};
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
