// NVIDIA's libraries and compilers have limits of their own, whatever the package that uses them was built for.
#include "advice/fixes.hpp"
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "facts/components.hpp"
#include "judge/blame.hpp"
#include "model/code_fit.hpp"
#include "probes/cuda/rules.hpp"

namespace gpuready {
namespace {

std::string title_of(const Component& component) {
  if (component.id == "other") return std::string(name_of(component.file.name));
  return std::string(trim(
      formatted("{} {}", component_kind(component.id)->title, component.version ? component.version->text() : "")));
}

// "{}" in the summary stands for the GPUs that share the finding.
Finding about(const Subject& subject, const Component& component, Code code, Status status,
              const std::string& summary) {
  const auto& file = component.file;
  Finding finding{.code = code,
                  .status = status,
                  .subject = subject.package.name,
                  .summary = summary,
                  .evidence = {formatted("{} would use {}.", subject.package.name, subject.shown(file.path))},
                  .cause = file.path};
  if (file.reason == LoadReason::ld_library_path)
    finding.evidence.push_back(formatted("It comes from {}.", origin_text(subject.context, file)));
  if (!component.hides.empty()) finding.fixes = fixes_without(subject.context, file);
  return finding;
}

std::optional<Finding> judge_known_fault(const Subject& subject, const Component& component, const GpuKind& gpu) {
  for (const auto& known : cuda_table().known_faults) {
    if (known.component != component.id || !component.version || !known.covers(*component.version, gpu.capability))
      continue;
    // A bare "12.6" may be the release with the mend.
    if (component.version->text() == known.versions.second.major_minor().text() &&
        known.versions.second != *component.version)
      continue;
    auto finding = about(subject, component, "known-fault", known.only_warns ? Status::warn : Status::fail,
                         title_of(component) + " is known to go wrong on {}");
    finding.evidence.push_back(formatted("The fault: {}.", known.fault));
    if (finding.fixes.empty()) finding.fixes = install_component(subject, component.id, "==" + known.good_version);
    return finding;
  }
  return std::nullopt;
}

std::optional<Finding> judge_kernels(const Subject& subject, const Component& component, const GpuKind& gpu) {
  DeviceCode code;
  for (const auto& file : component.files) code.add(file.code);
  const auto fit = fit_code(code, gpu.capability, gpu.driver, Weighing::share_of_bytes);
  if (fit.fit != Fit::none && fit.fit != Fit::jit) return std::nullopt;
  auto finding = fit.fit == Fit::jit ? about(subject, component, "jit-only", Status::warn,
                                             title_of(component) + " runs on {} only after the driver compiles its PTX")
                                     : about(subject, component, "library-lacks-gpu", Status::warn,
                                             title_of(component) + " has next to no usable code for {}");
  finding.evidence.push_back(
      formatted("{} holds {}.", code.sampled ? "A sample of it" : "It", join(code.architectures(), ", ")));
  // The toolkit's own libraries serve a few operations. One that a package was written around serves all.
  if (fit.fit == Fit::none && component.id == "other") finding.status = Status::fail;
  if (fit.fit == Fit::none)
    finding.evidence.push_back(formatted("Operations that use it would give {}.", cuda_error_text(fit.error)));
  return finding;
}

std::optional<Finding> judge_compiler(const Subject& subject, const Component& component, const GpuKind& gpu) {
  const auto& package = subject.package;
  const bool compiles = component.id == "ptxas" ||
                        ((component.id == "nvrtc" || component.id == "nvvm") && package.compiles != RuntimeCode::none);
  const auto* generation = generation_of(gpu.capability);
  if (!compiles || !component.version) return std::nullopt;
  const auto& version = *component.version;
  if (generation != nullptr && generation->dropped_by_toolkit && version >= *generation->dropped_by_toolkit) {
    auto finding = about(subject, component, "compiler-lacks-gpu", Status::fail,
                         title_of(component) + " no longer compiles for {}");
    finding.evidence.push_back(formatted("CUDA {} dropped {}.", *generation->dropped_by_toolkit, generation->name));
    return finding;
  }
  if (package.compiles == RuntimeCode::ptx && !gpu.driver.compiles_isa(isa_of_cuda(version))) {
    auto finding = about(subject, component, "ptx-too-new", Status::fail,
                         formatted("{} writes PTX that is too new for {}", title_of(component), gpu.driver.text()));
    finding.evidence.push_back(
        formatted("{} hands that PTX to the driver, which would give {}.", package.name, cuda_error_text(222)));
    if (finding.fixes.empty() && package.role != Role::framework)
      finding.fixes = install_component(subject, component.id,
                                        formatted("<{}.{}", gpu.driver.cuda->major(), gpu.driver.cuda->minor() + 1));
    return finding;
  }
  if (generation == nullptr || version >= generation->first_toolkit) return std::nullopt;
  // The frameworks ask for the newest target that their compiler knows, and leave the rest to the driver.
  auto finding = package.role == Role::framework
                     ? about(subject, component, "jit-only", Status::warn,
                             title_of(component) + " predates {}, so the driver would compile each kernel again")
                     : about(subject, component, "compiler-lacks-gpu", Status::fail,
                             title_of(component) + " is too old to compile for {}");
  finding.evidence.push_back(formatted("That GPU needs CUDA {} or later.", generation->first_toolkit));
  return finding;
}

}  // namespace

Findings judge_components(const Subject& subject, const GpuKind& gpu) {
  Findings findings;
  for (const auto& component : subject.package.components) {
    for (const auto rule : {judge_known_fault, judge_compiler, judge_kernels}) {
      auto finding = rule(subject, component, gpu);
      if (!finding) continue;
      // Libraries of one toolkit lack the same GPUs, and one new toolkit mends them all.
      if (finding->status == Status::fail || !contains(findings, finding->code, &Finding::code))
        findings.push_back(std::move(*finding));
      break;
    }
  }
  return findings;
}

}  // namespace gpuready
