// Whether a package has code for an NVIDIA GPU, and a driver that can run it.
#include "model/code_fit.hpp"
#include "probes/cuda/rules.hpp"

namespace gpuready {
namespace {

DeviceCode all_code(const Package& package) {
  DeviceCode code;
  for (const auto& file : package.files) code.add(file.code);
  if (package.cuda && package.cuda->has_minor()) code.built_with = package.cuda;
  return code;
}

// The files that the GPU has no native code in.
std::string holdings(const Subject& subject, const GpuKind& gpu) {
  const auto is_native = [&](const CodeFile& file) {
    return fit_code(file.code, gpu.capability, gpu.driver).fit <= Fit::native;
  };
  DeviceCode code;
  Strings names;
  for (const auto& file : filtered(subject.package.files, std::not_fn(is_native))) {
    code.add(file.code);
    names.push_back(subject.shown(file.path));
  }
  const auto targets = code.architectures();
  const bool has_ptx = std::ranges::any_of(targets, [](const auto& target) { return target.starts_with("compute"); });
  return formatted("{} hold{} {}{}.", listed(names, 2), names.size() == 1 ? "s" : "", join(targets, ", "),
                   has_ptx ? "" : " and no PTX");
}

// In these, "{}" stands for the GPUs that share the finding.
Finding judge_unusable(const Subject& subject, const GpuKind& gpu, const CodeFit& fit) {
  const auto& name = subject.package.name;
  const auto stops = formatted("The job would stop with {}.", cuda_error_text(fit.error));
  if (fit.error == 209 || !fit.refused) {
    auto finding =
        about(subject, "arch-not-built", Status::fail, name + " has no code for {}",
              {holdings(subject, gpu), "The job would stop with \"no kernel image is available\" (error 209)."});
    if (gpu.driver.ignores_cubins) {
      finding.evidence.emplace_back("CUDA_FORCE_PTX_JIT=1 makes the driver ignore every cubin.");
      finding.fixes = {command("unset CUDA_FORCE_PTX_JIT")};
    }
    return finding;
  }
  if (fit.error == 200) {
    return about(subject, "driver-too-old", Status::fail,
                 formatted("{}'s code for {{}} is packed in a way that {} cannot read", name, gpu.driver.text()),
                 {"It is compressed with zstd, which needs driver 550 or later.", stops});
  }
  if (fit.error == 222) {
    const auto* release = release_for_isa(fit.refused->isa);
    return about(subject, "ptx-too-new", Status::fail,
                 formatted("{} has only PTX for {{}}, too new for {}", name, gpu.driver.text()),
                 {formatted("Its {} is PTX ISA {}{}.", *fit.refused, fit.refused->isa_version(),
                            release != nullptr ? formatted(", which needs driver {}", release->driver) : ""),
                  stops});
  }
  auto finding = about(subject, "jit-unavailable", Status::fail,
                       name + " has only PTX for {}, and the driver's compiler is unavailable",
                       {formatted("The cause: {}.", cuda_errors().at(fit.error).cause), stops});
  if (fit.error == 223) finding.fixes = {command(cuda_errors().at(fit.error).command)};
  return finding;
}

Finding judge_partial(const Subject& subject, const GpuKind& gpu, const CodeFit& fit) {
  return about(subject, "arch-partly-built", Status::warn,
               formatted("part of {} has no usable code for {{}}", subject.package.name),
               {holdings(subject, gpu),
                formatted("On {}, {} of its {} parts cannot load{}.", gpu.text(), fit.unusable, fit.parts,
                          fit.by_jit > 0 ? formatted(", and {} need the driver to compile PTX", fit.by_jit) : ""),
                formatted("A call into one would give {}.", cuda_error_text(fit.error))});
}

Finding judge_fit(const Subject& subject, const GpuKind& gpu, const CodeFit& fit) {
  const auto& name = subject.package.name;
  switch (fit.fit) {
    case Fit::none:
      return judge_unusable(subject, gpu, fit);
    case Fit::partial:
      // What is left is then NVIDIA's code, linked in.
      return fit.unusable * 10 >= fit.parts * 9 && !subject.notes().chooses_kernels ? judge_unusable(subject, gpu, fit)
                                                                                    : judge_partial(subject, gpu, fit);
    case Fit::jit:
      return about(
          subject, "jit-only", Status::warn, name + " runs on {} only after the driver compiles its PTX",
          {holdings(subject, gpu), "The first start can take from seconds to half an hour of the job's time limit."});
    case Fit::unknown:
      return about(
          subject, "code-unknown", Status::not_checked, name + " may or may not have code for {}",
          {formatted("The reason: {}.",
                     all_code(subject.package).incomplete.value_or("it has code of a kind whose fit is not known"))});
    case Fit::native:
      return about(subject, "arch-built", Status::pass, name + " has native code for {}", {});
    default:
      return about(subject, "no-device-code", Status::pass, name + " brings no kernels of its own", {});
  }
}

std::optional<Finding> judge_runtime(const Subject& subject, const CudaDriver& driver,
                                     const std::optional<Version>& cuda) {
  if (!cuda || driver.runs_cuda(*cuda) != false) return std::nullopt;
  const auto needed = driver_for_cuda(*cuda);
  auto finding = about(
      subject, "driver-too-old", Status::fail,
      formatted("{} {} CUDA {}, too new for {}", subject.package.name,
                subject.notes().compiles_with_toolkit ? "would compile with" : "is built for", *cuda, driver.text()),
      {needed ? formatted("It needs driver {} or later.", *needed) : "It needs a driver of its own CUDA major.",
       formatted("The job would get {}, and may then run on the CPU.", cuda_error_text(35))});

  return finding;
}

std::optional<Finding> judge_known_fault(const Subject& subject, const GpuKind& gpu, const CodeFit& fit) {
  const auto& package = subject.package;
  for (const auto& known : cuda_table().known_faults) {
    const auto version = known.by_cuda ? package.cuda : Version::parse(package.version);
    const bool applies = known.package == package.name || (known.package == "*" && package.role == Role::framework);
    if (!applies || fit.by_jit == 0 || !version || !known.covers(*version, gpu.capability)) continue;
    auto finding = about(subject, "known-fault", Status::fail, subject.title() + " is known to fail on {}",
                         {formatted("It has only PTX for this GPU, and {}.", known.fault),
                          formatted("The job would stop with {}.", cuda_error_text(known.error))});
    if (!known.fix.empty()) finding.fixes = {advice(known.fix)};
    return finding;
  }
  return std::nullopt;
}

void note_pass(const Subject& subject, const GpuKind& gpu, const CodeFit& fit, const std::optional<Version>& cuda,
               Finding& finding) {
  if (fit.fit == Fit::no_code && subject.package.compiles != RuntimeCode::none)
    finding.summary = subject.package.name + " compiles its kernels at run time, and can for {}";
  if (fit.by_jit > 0)
    finding.evidence.push_back(
        formatted("{} of its {} parts would be compiled from PTX if used.", fit.by_jit, fit.parts));
  if (cuda && gpu.driver.cuda && cuda->major_minor() > *gpu.driver.cuda) {
    finding.evidence.push_back(
        formatted("CUDA {} is newer than {}. Cubins run all the same; PTX made at run time, as by torch.compile or "
                  "NVRTC, may not.",
                  *cuda, gpu.driver.text()));
  }
}

std::optional<Finding> judge_least_capability(const Subject& subject, const GpuKind& gpu) {
  const auto least = Capability::parse(value_for_release(subject.notes().least_capability, subject.package.version));
  if (!least || gpu.capability >= *least) return std::nullopt;
  return about(
      subject, "arch-not-built", Status::fail, subject.package.name + " does not support {}",
      {formatted("It needs capability {} or later, however it is built.", *least)},
      {advice(formatted("Ask for a GPU of capability {} or later, or do without {}.", *least, subject.package.name))});
}

}  // namespace

CodeVerdict judge_cuda_code(const Subject& subject, const GpuKind& gpu) {
  const auto code = all_code(subject.package);
  const auto cuda = subject.package.cuda ? subject.package.cuda : toolkit_of(code);
  CodeVerdict verdict{.needs_driver = cuda ? driver_for_cuda(*cuda) : std::nullopt};
  const auto* generation = generation_of(gpu.capability);
  // That is told once, for the GPU.
  if (const auto& named = subject.context.question.driver;
      generation != nullptr && named && !supports(*named, *generation))
    return verdict;

  const auto fit = fit_code(code, gpu.capability, gpu.driver,
                            subject.notes().chooses_kernels ? Weighing::chosen_kernels : Weighing::every_kernel);
  auto own = judge_runtime(subject, gpu.driver, cuda);
  if (!own) own = judge_known_fault(subject, gpu, fit);
  if (!own) own = judge_least_capability(subject, gpu);
  if (!own) own = judge_fit(subject, gpu, fit);
  if (own->status == Status::fail && subject.notes().has_optional_kernels) {
    own->status = Status::warn;
    own->evidence.push_back(formatted("Most of {} works without those kernels.", subject.package.name));
  }
  if (own->status == Status::pass) note_pass(subject, gpu, fit, cuda, *own);
  if (own->code == "arch-built" && fit.chosen && fit.chosen->kind == CodeKind::cubin &&
      fit.chosen->capability != gpu.capability)
    verdict.gpu_text = formatted("{} through {}", gpu.text(), *fit.chosen);

  // One warning of a slow start is enough.
  const auto is_news = [&](const Finding& finding) {
    return own->status == Status::pass || fit.by_jit == 0 || finding.code != "jit-only";
  };
  if (own->status != Status::fail) verdict.findings = filtered(judge_components(subject, gpu), is_news);
  if (own->status != Status::pass || verdict.findings.empty())
    verdict.findings.insert(verdict.findings.begin(), std::move(*own));
  verdict.needs_driver = std::max(verdict.needs_driver, fit.needs_driver);
  verdict.is_driver_unknown = !gpu.driver.runs_cuda(cuda.value_or(Version(12))).has_value();
  verdict.is_past_tables = cuda && gpu.driver.cuda && verdict.is_driver_unknown;
  return verdict;
}

}  // namespace gpuready
