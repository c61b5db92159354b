// Whether each package has code for each GPU, and a driver that can run it.
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "model/code_fit.hpp"
#include "rules/fixes.hpp"

namespace gpuready {
namespace {

DeviceCode all_code(const Package& package) {
  DeviceCode code;
  for (const auto& file : package.files) code.add(file.code);
  if (package.cuda && package.cuda->has_minor()) code.built_with = package.cuda;
  return code;
}

// The files that the GPU has no native code in.
std::string holdings(const Subject& subject, const GpuTarget& gpu) {
  const auto is_native = [&](const CodeFile& file) {
    return fit_code(file.code, gpu.capability, gpu.driver).fit <= Fit::native;
  };
  DeviceCode code;
  Strings names;
  for (const auto& file : filtered(subject.package.files, std::not_fn(is_native))) {
    code.add(file.code);
    names.push_back(subject.shown(file.path));
  }
  const auto targets = code.targets();
  const bool has_ptx = std::ranges::any_of(targets, [](const auto& target) { return target.starts_with("compute"); });
  return formatted("{} hold{} {}{}.", listed(names, 2), names.size() == 1 ? "s" : "", join(targets, ", "),
                   has_ptx ? "" : " and no PTX");
}

// In these, "{}" stands for the GPUs that share the finding.
Finding judge_unusable(const Subject& subject, const GpuTarget& gpu, const CodeFit& fit) {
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

Finding judge_partial(const Subject& subject, const GpuTarget& gpu, const CodeFit& fit) {
  return about(
      subject, "arch-partly-built", Status::warn,
      formatted("part of {} has no usable code for {{}}", subject.package.name),
      {holdings(subject, gpu),
       formatted("On {}, {} of its {} containers of kernels cannot load{}.", gpu.text(), fit.unusable, fit.containers,
                 fit.by_jit > 0 ? formatted(", and {} need the driver to compile PTX", fit.by_jit) : ""),
       formatted("A call into one would give {}.", cuda_error_text(fit.error))});
}

Finding judge_fit(const Subject& subject, const GpuTarget& gpu, const CodeFit& fit) {
  const auto& name = subject.package.name;
  switch (fit.fit) {
    case Fit::none:
      return judge_unusable(subject, gpu, fit);
    case Fit::partial:
      return judge_partial(subject, gpu, fit);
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
  auto finding =
      about(subject, "driver-too-old", Status::fail,
            formatted("{} {} CUDA {}, too new for {}", subject.package.name,
                      subject.package.name == "numba" ? "would compile with" : "is built for", *cuda, driver.text()),
            {needed ? formatted("It needs driver {} or later.", *needed) : "It needs a driver of its own CUDA major.",
             formatted("The job would get {}, and may then run on the CPU.", cuda_error_text(35))});

  return finding;
}

std::optional<Finding> judge_known_fault(const Subject& subject, const GpuTarget& gpu, const CodeFit& fit) {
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

Cell cell_of(const Finding& finding) {
  constexpr std::array cells{Cell::ok, Cell::unknown, Cell::warn, Cell::fail};
  return finding.code == "jit-only" ? Cell::jit : cells.at(static_cast<std::size_t>(finding.status));
}

// One package against every GPU. Like findings are told once, for all the GPUs that they hold for.
class Assessment {
 public:
  explicit Assessment(const Subject& subject) : subject_(&subject), code_(all_code(subject.package)) {
    cuda_ = subject.package.cuda ? subject.package.cuda : toolkit_of(code_);
    if (cuda_) needs_driver_ = driver_for_cuda(*cuda_);
  }

  Cell judge(const GpuTarget& gpu) {
    // That is told once, for the package.
    if (!subject_->package.runs_on(names_of(gpu.vendor).backend)) return Cell::fail;
    if (gpu.vendor != Vendor::nvidia) {
      const auto finding = judge_offload_code(*subject_, gpu);
      add(finding, gpu.text());
      return cell_of(finding);
    }
    const auto* generation = generation_of(gpu.capability);
    // That is told once, for the GPU.
    if (generation != nullptr && subject_->context.question.driver &&
        !supports(*subject_->context.question.driver, *generation))
      return Cell::fail;
    const bool chooses = contains(cuda_table().choose_kernels, subject_->package.distribution);
    const auto fit =
        fit_code(code_, gpu.capability, gpu.driver, chooses ? Weighing::chosen_kernels : Weighing::every_kernel);
    needs_driver_ = std::max(needs_driver_, fit.needs_driver);
    auto own = judge_runtime(*subject_, gpu.driver, cuda_);
    if (!own) own = judge_known_fault(*subject_, gpu, fit);
    if (!own) own = judge_fit(*subject_, gpu, fit);
    auto findings = own->status == Status::fail ? Findings{} : judge_components(*subject_, gpu);
    if (own->status == Status::pass) note_pass(*own, gpu, fit);
    // One warning of a slow start is enough.
    if (own->status != Status::pass && fit.by_jit > 0)
      std::erase_if(findings, [](const Finding& finding) { return finding.code == "jit-only"; });
    if (own->status != Status::pass || findings.empty()) findings.insert(findings.begin(), std::move(*own));
    const bool is_runtime_unknown = cuda_ && gpu.driver.cuda && !gpu.driver.runs_cuda(*cuda_);
    auto worst = is_runtime_unknown ? Cell::unknown : Cell::ok;
    for (auto& finding : findings) {
      worst = std::max(worst, cell_of(finding));
      const bool names_entry = finding.code == "arch-built" && fit.chosen && fit.chosen->kind == CodeKind::cubin &&
                               fit.chosen->capability != gpu.capability;
      add(finding, names_entry ? formatted("{} through {}", gpu.text(), *fit.chosen) : gpu.text());
    }
    return worst;
  }

  [[nodiscard]] const std::optional<Version>& needs_driver() const { return needs_driver_; }
  [[nodiscard]] const std::optional<Version>& cuda() const { return cuda_; }

  Findings findings() {
    Findings all;
    for (auto& [finding, gpus] : groups_) {
      const auto place = finding.summary.rfind("{}");
      if (place != std::string::npos) finding.summary.replace(place, 2, listed(gpus));
      if (finding.status >= Status::warn && finding.fixes.empty()) finding.fixes = fitting_build(*subject_);
      // One command mends PyTorch and its companions together.
      if (finding.status >= Status::warn && finding.cause.empty() && finding.fixes.front().is_command)
        finding.cause = finding.fixes.front().text + listed(gpus);
      all.push_back(std::move(finding));
    }
    return all;
  }

 private:
  void note_pass(Finding& finding, const GpuTarget& gpu, const CodeFit& fit) const {
    if (fit.fit == Fit::no_code && subject_->package.compiles != RuntimeCode::none)
      finding.summary = subject_->package.name + " compiles its kernels at run time, and can for {}";
    if (fit.by_jit > 0)
      finding.evidence.push_back(
          formatted("{} of its {} containers would be compiled from PTX if used.", fit.by_jit, fit.containers));
    if (cuda_ && gpu.driver.cuda && cuda_->major_minor() > *gpu.driver.cuda) {
      finding.evidence.push_back(
          formatted("CUDA {} is newer than {}. Cubins run all the same; PTX made at run time, as by torch.compile or "
                    "NVRTC, may not.",
                    *cuda_, gpu.driver.text()));
    }
  }

  void add(const Finding& finding, const std::string& gpu) {
    auto same = std::ranges::find(groups_, finding.summary, [](const auto& group) { return group.first.summary; });
    if (same == groups_.end()) same = groups_.emplace(same, finding, Strings{});
    for (const auto& line : finding.evidence) add_once(same->first.evidence, line);
    add_once(same->second, gpu);
  }

  const Subject* subject_;
  DeviceCode code_;
  std::optional<Version> cuda_;
  std::optional<Version> needs_driver_;
  std::vector<std::pair<Finding, Strings>> groups_;
};

bool is_broken(const Report& report, const Package& package) {
  return std::ranges::any_of(report.findings, [&](const Finding& finding) {
    return finding.status == Status::fail && finding.subject == package.name;
  });
}

// An extension is built on one release of its framework, so it cannot be mended before that is.
void defer_to_framework(const Subject& subject, Finding& finding, Findings& earlier) {
  const auto* base = subject.base();
  const auto is_replaced = [&](const Finding& other) {
    return other.subject == base->name && other.status == Status::fail &&
           (other.code == "arch-not-built" || other.code == "driver-too-old");
  };
  const auto root = base == nullptr ? earlier.end() : std::ranges::find_if(earlier, is_replaced);
  if (root == earlier.end() || subject.package.installer == Installer::conda || is_torch_companion(subject.package))
    return;
  const auto reminder = formatted("Afterwards, install {} again for the new {}.", subject.package.name, base->name);
  add_once(root->evidence, reminder);
  if (finding.status >= Status::warn && subject.package.installer != Installer::local) {
    finding.fixes = {advice(
        formatted("Mend {} first, then install the {} that goes with it.", base->name, subject.package.distribution))};
  }
}

// What is left open once every package has been judged.
void add_open_questions(const Case& context, const std::optional<Version>& needs_driver, bool is_driver_unknown,
                        Report& report) {
  const auto needed = needs_driver ? formatted("driver {} or later", *needs_driver) : "a driver of the same CUDA major";
  if (context.targets.source == TargetSource::none) return;
  if (!context.has_gpus()) {
    report.findings.push_back(
        {.code = "gpu-not-named",
         .status = Status::not_checked,
         .subject = "the GPU",
         .summary = report.columns.empty()
                        ? "no GPU was named, so there is no verdict for one"
                        : formatted("no GPU was named, so the table only informs; this software needs {}", needed),
         .fixes = {advice("Name the GPU and driver of your nodes, as in: gpuready --gpu a100 --driver 550")}});
  } else if (is_driver_unknown) {
    report.findings.push_back(
        {.code = "driver-unknown",
         .status = Status::not_checked,
         .subject = "the driver",
         .summary = formatted("what the node's driver supports is unknown; this software needs {}", needed),
         .fixes = {advice("Add --driver with the version that `nvidia-smi` prints on the node."),
                   advice("Keep it in the configuration, as in: driver = \"550.54\"")}});
    if (auto& fixes = report.findings.back().fixes; context.targets.source == TargetSource::cluster)
      fixes.insert(fixes.begin(), command("gpuready survey"));
  } else {
    return;
  }
  // Several TARGETs leave it open once.
  report.findings.back().cause = needed;
}

}  // namespace

void judge_device_code(const Case& context, Report& report) {
  std::optional<Version> needs_driver;
  bool is_driver_unknown = false;
  bool is_open = false;
  Findings findings;
  for (const auto& subject : subjects_of(context)) {
    const auto& package = subject.package;
    if (!package.uses_accelerator() || (package.files.empty() && is_broken(report, package))) continue;
    is_open = true;
    if (!context.has_gpus() && !package.runs_on(Backend::cuda)) continue;
    Assessment assessment(subject);
    Column column{.package = package.name};
    for (const auto& gpu : context.targets.gpus) {
      const auto cell = assessment.judge(gpu);
      column.cells.push_back(is_broken(report, package) ? Cell::fail : cell);
      is_driver_unknown =
          is_driver_unknown || (cell != Cell::fail && gpu.vendor == Vendor::nvidia &&
                                !gpu.driver.runs_cuda(assessment.cuda().value_or(Version(12))).has_value());
    }
    report.columns.push_back(std::move(column));
    needs_driver = std::max(needs_driver, assessment.needs_driver());
    for (auto& finding : assessment.findings()) {
      defer_to_framework(subject, finding, findings);
      // A driver that the user named is real even where the GPUs are not.
      const bool counts = context.has_gpus() || finding.code == "driver-too-old";
      if (counts && !(finding.status == Status::pass && is_broken(report, package)))
        findings.push_back(std::move(finding));
    }
  }
  append(report.findings, findings);
  if (is_open) add_open_questions(context, needs_driver, is_driver_unknown, report);
}

}  // namespace gpuready
