// Whether each package is the right build for the node and for its neighbours, whatever the GPU's generation.
#include "advice/fixes.hpp"
#include "base/lists.hpp"
#include "judge/blame.hpp"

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
  const auto here = context.seen.node.host ? context.seen.node.host->machine : package.machine;
  const std::vector<GpuKind> this_machine(1);
  for (const auto& gpu : context.has_gpus() ? context.destination.gpus : this_machine) {
    const auto& machine = gpu.machine.empty() ? here : gpu.machine;
    if (machine == package.machine) continue;
    const bool is_named = !gpu.machine.empty() && context.destination.source != GpuSource::local;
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
  const auto& host = subject.context.seen.node.host;
  // For what is installed, the loader has already answered for this system.
  const bool is_wheel = subject.environment() != nullptr && subject.environment()->kind == EnvironmentKind::wheel;
  std::optional<Version> glibc;
  std::string owner = "this system";
  // A container brings its own.
  for (const auto& gpu : subject.software.image.empty() ? subject.context.destination.gpus : std::vector<GpuKind>{}) {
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
  const auto lacks = [&](const GpuKind& gpu) { return !package.runs_on(vendor_named(gpu.vendor).backend); };
  if (!package.backend ||
      (package.role != Role::framework && !(package.role == Role::program && package.uses_accelerator())))
    return std::nullopt;
  const auto unserved = context.has_gpus() ? filtered(context.destination.gpus, lacks) : std::vector<GpuKind>{};
  if ((package.uses_accelerator() && unserved.empty()) ||
      (context.destination.source == GpuSource::none && !context.wants_gpu()))
    return std::nullopt;
  const auto status = context.wants_gpu() ? Status::fail : Status::not_checked;
  for (const auto& gpu : unserved) {
    const auto judge_lack = vendor_named(gpu.vendor).judge_lacking_build;
    if (auto finding = judge_lack != nullptr ? judge_lack(subject) : std::nullopt) return finding;
  }
  if (package.uses_accelerator()) {
    return about(subject, "wrong-backend", status,
                 formatted("{} is built for another vendor's GPUs, and cannot use {}", subject.title(),
                           listed(mapped(unserved, &GpuKind::text))),
                 {}, fitting_build(subject));
  }
  if (subject.notes().is_often_for_cpu && std::ranges::any_of(subject.software.packages, &Package::uses_accelerator))
    return std::nullopt;
  // Beside a framework that has the GPU, it is often there only to load data or to draw.
  const auto has_gpu = [](const Package& other) { return other.role == Role::framework && other.uses_accelerator(); };
  const bool is_helper = std::ranges::any_of(subject.software.packages, has_gpu) ||
                         (subject.notes().is_often_for_cpu && !subject.software.program);
  auto finding = about(subject, "cpu-only-build", is_helper ? std::min(status, Status::warn) : status,
                       subject.title() + " is a CPU-only build", {"A job would run on the CPU and leave its GPU idle."},
                       fitting_build(subject));
  if (const auto& reason = subject.notes().cpu_only_reason; !reason.empty())
    finding.summary = subject.title() + " " + reason;
  if (package.installer == Installer::conda)
    finding.evidence.emplace_back("conda picks CPU builds where it sees no driver, as on a login node.");
  return finding;
}

Verdict judge_own_plugin(const Subject& subject) {
  const auto& package = subject.package;
  const auto& sentence = subject.notes().own_plugin_mismatch;
  if (sentence.empty() || package.built_for.empty() ||
      Version::parse(package.built_for) == Version::parse(package.version))
    return std::nullopt;
  return about(subject, "extension-mismatch", Status::fail,
               format_arguments(sentence, fmt::make_format_args(package.built_for, package.version)),
               {"It would not use the plugin."}, fitting_build(subject));
}

Verdict judge_companion(const Subject& subject) {
  const auto& package = subject.package;
  const auto* base = subject.base();
  if (base == nullptr || !base->backend || !package.problems.empty() || !package.unloaded.empty()) return std::nullopt;

  if (subject.notes().has_gpu_operators && base->has_machine_code() && package.backend == backend::cpu) {
    return about(subject, "cpu-only-companion", Status::fail,
                 formatted("{} has no GPU code, beside a GPU build of {}", subject.title(), base->name),
                 {"Its operators, such as nms and roi_align, would fail on the GPU."}, matching_extension(subject));
  }
  const auto series = [](const std::string& version) {
    return Version::parse(version).value_or(Version()).major_minor();
  };
  if (package.built_for.empty() || series(package.built_for) == series(base->version)) return std::nullopt;
  return about(
      subject, "extension-mismatch", Status::warn,
      formatted("{} was built for {} {}, not {}", subject.title(), base->name, package.built_for, base->version),
      {formatted("Its symbols are all there, but {} keeps no binary interface between releases.", base->name)},
      matching_extension(subject));
}

// Each of these checks the framework's major and minor when it is imported.
Verdict judge_plugins(const Subject& subject) {
  const auto& package = subject.package;
  for (const auto& plugin : package.plugins) {
    const auto needed = Version::parse(plugin.built_for);
    const auto installed = Version::parse(package.version);
    if (!needed || !installed) continue;
    const bool is_exact = subject.notes().plugins_match_exactly;
    if (plugin.needs_build.empty() &&
        (is_exact ? needed == installed : needed->major_minor() == installed->major_minor()))
      continue;
    auto finding =
        about(subject, "extension-mismatch", Status::fail,
              formatted("{} needs {} {}{}, and this is {}", plugin.name, package.name,
                        is_exact ? *needed : needed->major_minor(),
                        plugin.needs_build.empty() ? "" : " " + plugin.needs_build, package.version),
              {"It checks this when it is imported, and stops."},
              {advice(formatted("Install {} and {} as a pair, from the same release.", package.name, plugin.name))});
    finding.subject = plugin.name;
    return finding;
  }
  return std::nullopt;
}

Verdict judge_numpy(const Subject& subject) {
  const auto& package = subject.package;
  if (package.numpy1_module.empty()) return std::nullopt;
  const auto* environment = subject.environment();
  const auto older = package.installer == Installer::conda ? conda_install(subject, {"numpy<2"})
                                                           : pip_install(environment, {"numpy<2"});
  auto finding = about(subject, "numpy-too-new", Status::fail,
                       formatted("{} was built for NumPy 1, and this is NumPy {}", subject.title(), environment->numpy),
                       {formatted("{} would give \"_ARRAY_API not found\" or \"Numpy is not available\".",
                                  subject.shown(package.numpy1_module))},
                       {install_command(older),
                        advice(formatted("Upgrade {} to a release that is built for NumPy 2.", package.distribution))});
  finding.cause = subject.software.target;
  return finding;
}

Verdict judge_unfit_build(const Subject& subject) {
  const auto& package = subject.package;
  const auto& notes = subject.notes();
  if (package.unfit_build.empty() || !subject.context.wants_gpu()) return std::nullopt;
  return about(subject, "cpu-only-build", Status::warn, formatted("{} {}", subject.title(), notes.cpu_only_reason),
               {formatted("Its build is {}.", package.unfit_build)},
               {install_command(conda_install(subject, {formatted("{}=*={}", package.name, notes.gpu_build)}))});
}

}  // namespace

void judge_builds(const Context& context, Findings& findings) {
  for (const auto& subject : subjects_of(context)) {
    for (const auto rule : {judge_absent_files, judge_machine, judge_unloaded, judge_glibc, judge_backend,
                            judge_own_plugin, judge_companion, judge_plugins, judge_numpy, judge_unfit_build})
      add_if_any(findings, rule(subject));
    judge_host_compiler(subject, findings);
    for (const auto& vendor : vendors()) {
      if (vendor.package_rules != nullptr) vendor.package_rules(subject, findings);
    }
  }
}

}  // namespace gpuready
