// Whether each package is the right build for the node and for its neighbours, whatever the GPU's generation.
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "facts/components.hpp"
#include "model/code_fit.hpp"
#include "rules/blame.hpp"
#include "rules/fixes.hpp"

namespace gpuready {
namespace {

using Verdict = std::optional<Finding>;

Verdict judge_absent_files(const Subject& subject) {
  const auto& files = subject.package.absent_files;
  if (files.empty()) return std::nullopt;
  return about(
      subject, "package-incomplete", Status::fail, subject.title() + " has lost some of its files",
      {formatted("Missing: {}.", listed(mapped(files, [&](const auto& path) { return subject.shown(path); }), 3)),
       "The usual causes are an interrupted install, a full quota and a purge of scratch space."},
      {reinstall(subject, subject.package.absent_from)});
}

Verdict judge_machine(const Subject& subject) {
  const auto& package = subject.package;
  const auto& context = subject.context;
  if (package.machine.empty() || contains(package.problems, LoadFault::wrong_machine, &LoadProblem::fault))
    return std::nullopt;
  const auto here = context.snapshot.node.host ? context.snapshot.node.host->machine : package.machine;
  const std::vector<GpuTarget> this_machine(1);
  for (const auto& gpu : context.has_gpus() ? context.targets.gpus : this_machine) {
    const auto& machine = gpu.machine.empty() ? here : gpu.machine;
    if (machine == package.machine) continue;
    const bool is_named = !gpu.machine.empty() && context.targets.source != TargetSource::local;
    auto finding = about(subject, "wrong-cpu", Status::fail,
                         formatted("{} is built for {}, and {} is {}", package.name, package.machine,
                                   is_named ? "a node with a " + gpu.name : "this machine", machine),
                         {"It would not start: \"Exec format error\"."},
                         {advice(formatted("Install or build it again on a node with an {} CPU.", machine))});
    if (!is_named)
      finding.fixes.push_back(
          advice("If the nodes have another CPU than this machine, name their GPU, as in --gpu gh200."));
    finding.cause = subject.software.target;
    return finding;
  }
  return std::nullopt;
}

Verdict judge_unloaded(const Subject& subject) {
  const auto& package = subject.package;
  const auto* python = find_by(subject.software.packages, "python", &Package::name);
  if (package.unloaded.empty() || !package.extends.empty() || judge_machine(subject) ||
      (python != nullptr && !python->problems.empty()))
    return std::nullopt;
  auto finding = about(subject, "libraries-unchecked", Status::not_checked,
                       formatted("the libraries of {} were not checked: {}", package.name, package.unloaded), {},
                       {advice("Run gpuready where the job would run, on the whole environment.")});
  finding.cause = package.unloaded;
  return finding;
}

Verdict judge_glibc(const Subject& subject) {
  const auto& host = subject.context.snapshot.node.host;
  // For what is installed, the loader has already answered for this system.
  const bool is_wheel = subject.environment() != nullptr && subject.environment()->kind == EnvironmentKind::wheel;
  std::optional<Version> glibc;
  std::string owner = "this system";
  // A container brings its own.
  for (const auto& gpu : subject.software.image.empty() ? subject.context.targets.gpus : std::vector<GpuTarget>{}) {
    if (gpu.glibc && (!glibc || gpu.glibc < glibc))
      std::tie(glibc, owner) = std::pair(gpu.glibc, "a node with " + gpu.name);
  }
  if (!glibc && is_wheel && host) glibc = host->glibc;
  if (!glibc || subject.package.needs_glibc <= glibc || !subject.package.problems.empty()) return std::nullopt;
  return about(
      subject, "glibc-too-old", Status::fail,
      formatted("{} needs glibc {}, and {} has {}", subject.package.name, *subject.package.needs_glibc, owner, *glibc),
      {}, {advice("Take an older release or conda-forge's build, or run it in a container.")});
}

Verdict judge_backend(const Subject& subject) {
  const auto& package = subject.package;
  const auto& context = subject.context;
  const auto lacks = [&](const GpuTarget& gpu) { return !package.runs_on(names_of(gpu.vendor).backend); };
  if (!package.backend ||
      (package.role != Role::framework && !(package.role == Role::program && package.uses_accelerator())))
    return std::nullopt;
  const auto unserved = context.has_gpus() ? filtered(context.targets.gpus, lacks) : std::vector<GpuTarget>{};
  if ((package.uses_accelerator() && unserved.empty()) ||
      (context.targets.source == TargetSource::none && !context.wants_gpu()))
    return std::nullopt;
  const auto status = context.wants_gpu() ? Status::fail : Status::not_checked;
  if (contains(unserved, Vendor::habana, &GpuTarget::vendor) && package.name == "torch") {
    return about(subject, "gaudi-software-missing", status,
                 subject.title() + " cannot use Gaudi: habana_frameworks is not installed", {}, fitting_build(subject));
  }
  if (package.uses_accelerator()) {
    return about(subject, "wrong-backend", status,
                 formatted("{} is built for another vendor's GPUs, and cannot use {}", subject.title(),
                           listed(mapped(unserved, &GpuTarget::text))),
                 {}, fitting_build(subject));
  }
  // Many packages bring Numba for the CPU alone.
  if (package.name == "numba" && std::ranges::any_of(subject.software.packages, &Package::uses_accelerator))
    return std::nullopt;
  // Beside a framework that has the GPU, it is often there only to load data or to draw.
  const auto has_gpu = [](const Package& other) { return other.role == Role::framework && other.uses_accelerator(); };
  const bool is_helper = std::ranges::any_of(subject.software.packages, has_gpu);
  auto finding = about(subject, "cpu-only-build", is_helper ? std::min(status, Status::warn) : status,
                       subject.title() + " is a CPU-only build", {"A job would run on the CPU and leave its GPU idle."},
                       fitting_build(subject));
  if (package.name == "numba")
    finding.summary = subject.title() + " finds no CUDA compiler (NVVM), so it can use only the CPU";
  if (package.installer == Installer::conda)
    finding.evidence.emplace_back("conda picks CPU builds where it sees no driver, as on a login node.");
  return finding;
}

Verdict judge_companion(const Subject& subject) {
  const auto& package = subject.package;
  const auto* torch = subject.base();
  const auto series = [](const std::string& version) {
    return Version::parse(version).value_or(Version()).major_minor();
  };
  if (package.name == "jax" && !package.built_for.empty() &&
      Version::parse(package.built_for) != Version::parse(package.version)) {
    return about(subject, "extension-mismatch", Status::fail,
                 formatted("JAX's CUDA plugin is {}, and jaxlib is {}", package.built_for, package.version),
                 {"JAX would not use the plugin."}, fitting_build(subject));
  }
  if (torch == nullptr || !torch->backend || !package.problems.empty() || !package.unloaded.empty())
    return std::nullopt;
  const bool is_vision = package.name == "torchvision";
  if (is_vision && (torch->backend == Backend::cuda || torch->backend == Backend::rocm) &&
      package.backend == Backend::cpu) {
    return about(subject, "cpu-only-companion", Status::fail,
                 formatted("{} has no GPU code, beside a GPU build of torch", subject.title()),
                 {"Its operators, such as nms and roi_align, would fail on CUDA tensors."},
                 matching_extension(subject));
  }
  const auto cuda = package.files.empty() ? std::nullopt
                    : package.cuda        ? package.cuda
                                          : toolkit_of(package.files.front().code);
  if (is_torch_companion(package) && cuda && torch->cuda && cuda->major() != torch->cuda->major()) {
    return about(subject, "extension-mismatch", Status::fail,
                 formatted("{} is built for CUDA {}, and torch for CUDA {}", subject.title(), cuda->major(),
                           torch->cuda->major()),
                 {"It checks this when it is imported, and stops."}, matching_extension(subject));
  }
  if (package.built_for.empty() || series(package.built_for) == series(torch->version)) return std::nullopt;
  return about(subject, "extension-mismatch", Status::warn,
               formatted("{} was built for torch {}, not {}", subject.title(), package.built_for, torch->version),
               {"Its symbols are all there, but PyTorch keeps no binary interface between releases."},
               matching_extension(subject));
}

// Each of these checks the framework's major and minor when it is imported.
Verdict judge_plugins(const Subject& subject) {
  const auto& package = subject.package;
  for (const auto& plugin : package.plugins) {
    const auto needed = Version::parse(plugin.built_for);
    const auto installed = Version::parse(package.version);
    if (!needed || !installed) continue;
    // IPEX for the GPU needs Intel's build of torch, or from 2.5 the XPU one.
    const bool has_wrong_torch =
        plugin.backend == Backend::xpu && package.name == "torch" && package.backend == Backend::cuda;
    if (!has_wrong_torch &&
        (package.name == "jax" ? needed == installed : needed->major_minor() == installed->major_minor()))
      continue;
    auto finding =
        about(subject, "extension-mismatch", Status::fail,
              formatted("{} needs {} {}{}, and this is {}", plugin.name, package.name,
                        package.name == "jax" ? *needed : needed->major_minor(),
                        has_wrong_torch ? " for Intel GPUs" : "", package.version),
              {"It checks this when it is imported, and stops."},
              {advice(formatted("Install {} and {} as a pair, from the same release.", package.name, plugin.name))});
    finding.subject = plugin.name;
    return finding;
  }
  return std::nullopt;
}

Verdict judge_variant(const Subject& subject) {
  const auto& wanted = subject.package.absent_variant;
  if (wanted.empty()) return std::nullopt;
  const bool is_forced = !subject.context.variables()["BNB_CUDA_VERSION"].empty();
  return about(subject, "cuda-variant-missing", Status::fail,
               formatted("{} has no library for this CUDA version", subject.title()),
               {formatted("It would open {}, which it does not ship.", subject.shown(wanted))},
               {command(is_forced ? "unset BNB_CUDA_VERSION"
                                  : pip_install(subject.environment(),
                                                {"--upgrade", "--no-deps", subject.package.distribution}))});
}

Verdict judge_mig_name(const Subject& subject) {
  const auto release = Version::parse(subject.package.version);
  if (subject.package.name != "vllm" || !subject.context.variables()["CUDA_VISIBLE_DEVICES"].contains("MIG-") ||
      !release || *release >= Version(0, 21))
    return std::nullopt;
  return about(
      subject, "known-fault", Status::fail,
      subject.title() + " reads CUDA_VISIBLE_DEVICES as numbers, and this is a MIG UUID",
      {"The value is valid, but vLLM stops with \"invalid literal for int()\" (vllm-project/vllm issue 41848)."},
      {advice("Use a whole GPU or a later vLLM. Where a cgroup confines the job to its instance, "
              "CUDA_VISIBLE_DEVICES=0 also works.")});
}

Verdict judge_numpy(const Subject& subject) {
  const auto& package = subject.package;
  if (package.numpy1_module.empty()) return std::nullopt;
  const auto* environment = subject.environment();
  const auto older = package.installer == Installer::conda ? conda_install(subject, {"numpy<2"})
                                                           : pip_install(environment, {"numpy<2"});
  auto finding = about(
      subject, "numpy-too-new", Status::fail,
      formatted("{} was built for NumPy 1, and this is NumPy {}", subject.title(), environment->numpy),
      {formatted("{} would give \"_ARRAY_API not found\" or \"Numpy is not available\".",
                 subject.shown(package.numpy1_module))},
      {command(older), advice(formatted("Upgrade {} to a release that is built for NumPy 2.", package.distribution))});
  finding.cause = subject.software.target;
  return finding;
}

std::optional<Version> cudnn_floor(const Package& package, const Component& cudnn) {
  if (cudnn.needs || package.name != "tensorflow" || package.installer != Installer::pip) return cudnn.needs;
  const auto& table = cuda_table().tensorflow_cudnn;
  const auto next = table.upper_bound(Version::parse(package.version).value_or(Version()));
  return next == table.begin() ? std::nullopt : std::optional(std::prev(next)->second);
}

// Frameworks accept the cuDNN that they were compiled against, or a later minor.
Verdict judge_cudnn(const Subject& subject) {
  const auto* cudnn = find_by(subject.package.components, "cudnn", &Component::id);
  const auto floor = cudnn != nullptr ? cudnn_floor(subject.package, *cudnn) : std::nullopt;
  if (!floor || (cudnn->version && cudnn->version->major_minor() >= floor->major_minor()) ||
      (!cudnn->version && cudnn->hides.empty()))
    return std::nullopt;
  const auto& name = subject.package.name;
  const Strings evidence{formatted("It would get {}, from {}.", subject.shown(cudnn->file.path),
                                   origin_text(subject.context, cudnn->file)),
                         "Matrix products would work, and convolutions or RNNs would not."};
  const auto found = cudnn->version ? "cuDNN " + cudnn->version->text() : "a cuDNN of unknown version";
  if (!cudnn->hides.empty()) {
    auto finding =
        about(subject, "library-shadowed", cudnn->version ? Status::fail : Status::not_checked,
              formatted("{} hides the cuDNN {} that {} was built against", found, floor->major_minor(), name), evidence,
              fixes_without(subject.context, cudnn->file));
    finding.cause = cudnn->file.entry;
    return finding;
  }
  return about(subject, "library-too-old", Status::fail,
               formatted("{} needs cuDNN {} or later, and would get {}", name, floor->major_minor(), *cudnn->version),
               evidence, install_component(subject, "cudnn", formatted(">={},<{}", *floor, floor->major() + 1)));
}

Verdict judge_tools(const Subject& subject) {
  const auto& package = subject.package;
  const auto absent = filtered(
      package.components, [](const Component& component) { return component.file.reason == LoadReason::not_found; });
  // One install brings the libraries and the tools.
  if (absent.empty() || !package.problems.empty()) return std::nullopt;
  const auto names = listed(
      mapped(absent, [](const Component& component) { return std::string(component_kind(component.id)->title); }));
  const bool is_xla = package.name == "jax" || package.name == "tensorflow";
  // TensorFlow and CuPy do much without them; JAX and Numba compile everything.
  const bool is_fatal = (package.name == "jax" || package.name == "numba") && subject.context.wants_gpu();
  auto finding = about(subject, "cuda-tool-missing", is_fatal ? Status::fail : Status::warn,
                       formatted("{} would not find {}", package.name, names),
                       {is_xla ? "XLA needs that to compile; Keras uses XLA in its optimisers."
                               : "The first operation that needs it would fail."},
                       install_component(subject, absent.front().id));
  const auto& toolkit = subject.context.snapshot.context.toolkit;
  if (is_xla && toolkit)
    finding.fixes.push_back(command("export XLA_FLAGS=" + shell_word("--xla_gpu_cuda_data_dir=" + toolkit->folder)));
  if (const auto flags = subject.context.variables()["XLA_FLAGS"]; is_xla && flags.contains("cuda_data_dir")) {
    finding.evidence.push_back(formatted("It is not under the folder in XLA_FLAGS={}.", shell_word(flags)));
  }
  return finding;
}

Verdict judge_compiler(const Subject& subject) {
  const auto* environment = subject.environment();
  const auto& package = subject.package;
  if (package.name != "torch" || environment == nullptr || !environment->has_triton || environment->c_compiler)
    return std::nullopt;
  if (package.backend == Backend::cpu || Version::parse(package.version) < Version(2)) return std::nullopt;
  const auto chosen = subject.context.variables()["CC"];
  auto finding =
      about(subject, "c-compiler-missing", Status::warn, "torch.compile would find no C compiler",
            {chosen.empty() ? "Triton needs gcc or clang on PATH, or CC. Code that does not compile is not affected."
                            : formatted("CC={} is no program.", shell_word(chosen))},
            {advice("Load a GCC module, in the job too.")});
  if (environment->kind == EnvironmentKind::conda)
    finding.fixes.insert(finding.fixes.begin(), command(conda_install(subject, {"gcc"})));
  return finding;
}

}  // namespace

void judge_builds(const Case& context, Report& report) {
  for (const auto& subject : subjects_of(context)) {
    for (const auto rule :
         {judge_absent_files, judge_machine, judge_unloaded, judge_glibc, judge_backend, judge_companion, judge_plugins,
          judge_variant, judge_mig_name, judge_numpy, judge_cudnn, judge_tools, judge_compiler}) {
      if (auto finding = rule(subject)) report.findings.push_back(std::move(*finding));
    }
  }
}

}  // namespace gpuready
