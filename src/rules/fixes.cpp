#include "rules/fixes.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "facts/components.hpp"
#include "model/builds.hpp"

namespace gpuready {
namespace {

constexpr std::string_view torch_indexes = "https://download.pytorch.org/whl/";

std::string pip(const Environment* environment, std::string_view verb, const Strings& arguments) {
  const bool by_path = environment != nullptr && environment->typed_name.empty() && !environment->python.empty();
  const auto python = by_path                                                     ? shell_word(environment->python)
                      : environment == nullptr || environment->typed_name.empty() ? "python"
                                                                                  : environment->typed_name;
  const auto rest = join(mapped(arguments, shell_word), " ");
  if (environment != nullptr && environment->kind == EnvironmentKind::uv && !environment->has_pip) {
    return formatted("uv pip {}{} {}", verb, by_path ? " --python " + python : "", rest);
  }
  return formatted("{} -m pip {}{} {}", python, verb, verb == "uninstall" ? " -y" : "", rest);
}

// conda's packages may be those of a venv's base.
std::string conda(const Subject& subject, std::string_view verb) {
  const auto& variables = subject.context.variables();
  const auto* environment = subject.environment();
  const auto prefix = environment == nullptr   ? ""
                      : environment->is_venv() ? environment->base_prefix
                                               : environment->prefix;
  return formatted("{} {}{}",
                   variables.has("MAMBA_ROOT_PREFIX") && !variables.has("CONDA_EXE") ? "micromamba" : "conda", verb,
                   prefix.empty() || prefix == variables["CONDA_PREFIX"] ? "" : " -p " + shell_word(prefix));
}

// With no GPU named, a fix should suit the GPUs that most clusters have.
std::vector<GpuTarget> gpus_to_serve(const Case& context) {
  if (context.has_gpus() && !context.targets.gpus.empty()) return context.targets.gpus;
  const auto driver = context.question.driver ? CudaDriver::of_release(*context.question.driver) : CudaDriver{};
  return {{.capability = {80}, .driver = driver}, {.capability = {90}, .driver = driver}};
}

std::string gpus_text(const std::vector<GpuTarget>& gpus) {
  return listed(mapped(gpus, [](const GpuTarget& gpu) {
    return gpu.driver.cuda ? formatted("{} on {}", gpu.text(), gpu.driver.text()) : gpu.text();
  }));
}

Platform platform_of(const Subject& subject, const std::vector<GpuTarget>& gpus) {
  Platform platform;
  if (const auto& host = subject.context.snapshot.node.host)
    platform = {.machine = host->machine, .glibc = host->glibc};
  if (!gpus.front().machine.empty()) platform.machine = gpus.front().machine;
  if (gpus.front().glibc)
    platform.glibc = std::ranges::min(
        mapped(filtered(gpus, [](const GpuTarget& gpu) { return gpu.glibc.has_value(); }), &GpuTarget::glibc));
  if (const auto* environment = subject.environment()) {
    platform.python = environment->python_version;
    platform.has_numpy2 = Version::parse(environment->numpy) >= Version(2);
  }
  return platform;
}

Strings companions_of(const Subject& subject) {
  if (subject.environment() == nullptr) return {};
  return mapped(subject.environment()->companions,
                [](const auto& pinned) { return std::string(before(pinned, "==")); });
}

// Wheels of two CUDA majors share their folders, so those of the old major go first.
std::string without_other_majors(const Subject& subject, int major, const std::string& install) {
  if (subject.environment() == nullptr) return install;
  const auto stale = filtered(subject.environment()->cuda_wheels,
                              [&](const auto& name) { return !name.ends_with(std::to_string(major)); });
  const auto others = std::ranges::count_if(subject.software.packages,
                                            [](const Package& one) { return one.role == Role::framework && one.cuda; });
  return stale.empty() || others > 1 ? install
                                     : formatted("{} && {}", pip_uninstall(subject.environment(), stale), install);
}

std::string torch_wheel_command(const Subject& subject, const TorchBuild& build, const Environment* into) {
  Strings arguments{"--force-reinstall", "torch==" + build.release->torch.text()};
  for (const auto& name : companions_of(subject)) {
    const auto& version = build.release->companions.at(name);
    arguments.push_back(version.empty() ? name : formatted("{}=={}", name, version));
  }
  // A forced install brings the newest NumPy along, which neither an old torch nor its neighbours may accept.
  const auto numpy = subject.environment() != nullptr ? Version::parse(subject.environment()->numpy) : std::nullopt;
  if (into != nullptr && numpy && numpy < Version(2)) arguments.emplace_back("numpy<2");
  append(arguments, Strings{"--index-url", std::string(torch_indexes) + build.index});
  return pip_install(into, arguments);
}

Fixes torch_wheel(const Subject& subject, const Package& torch, const std::vector<GpuTarget>& gpus) {
  const auto platform = platform_of(subject, gpus);
  const auto installed = Version::parse(torch.version).value_or(Version(2, 8));
  if (const auto* build = choose_torch_wheel(gpus, platform, installed)) {
    return {command(without_other_majors(subject, cuda_of(*build).value_or(Version()).major(),
                                         torch_wheel_command(subject, *build, subject.environment())))};
  }
  if (const auto* build = choose_torch_wheel(gpus, {.machine = platform.machine, .glibc = platform.glibc}, installed)) {
    return {advice(
        formatted("No PyTorch build for Python {} serves {}. Make an environment with Python {}, and in it run: {}",
                  platform.python.value_or(Version()), gpus_text(gpus), build->release->python.second,
                  torch_wheel_command(subject, *build, nullptr)))};
  }
  const auto is_served = [&](const GpuTarget& gpu) {
    return choose_torch_wheel({gpu}, {.machine = platform.machine, .glibc = platform.glibc}, installed) != nullptr;
  };
  if (gpus.size() > 1 && std::ranges::any_of(gpus, is_served)) {
    return {advice(formatted(
        "No single PyTorch wheel serves {}. Keep an environment for each; gpuready with one --gpu gives the command.",
        gpus_text(gpus)))};
  }
  return {advice(formatted(
      "No PyTorch wheel that gpuready knows serves {} with this glibc. Use a container, or build PyTorch from source.",
      gpus_text(gpus)))};
}

Fixes torch_build(const Subject& subject, const Package& torch, const std::vector<GpuTarget>& gpus) {
  const auto* build = choose_conda_torch(gpus);
  if (torch.installer != Installer::conda) return torch_wheel(subject, torch, gpus);
  if (build == nullptr) {
    auto fixes = torch_wheel(subject, torch, gpus);
    if (fixes.front().is_command)
      fixes.front().text = formatted("{} pytorch && {}", conda(subject, "remove --force"), fixes.front().text);
    return fixes;
  }
  Strings specifications{formatted("pytorch=*={}*", build->index)};
  append(specifications, companions_of(subject));
  if (subject.environment()->python_version < Version(3, 10)) specifications.emplace_back("python=3.12");
  return {command(conda_install(subject, specifications, cuda_of(*build)))};
}

// Whether the installed release can bring its own CUDA libraries, so that a fix need not change it.
bool has_current_release(const Package& package, int major) {
  const auto* jax = major == 12 ? "0.4.30" : "0.7.2";
  return Version::parse(package.version) >= Version::parse(package.name == "tensorflow" ? "2.17"
                                                           : package.name == "jax"      ? jax
                                                                                        : "99");
}

Fixes toolkit_framework(const Subject& subject, const std::vector<GpuTarget>& gpus) {
  const auto& package = subject.package;
  // TensorFlow has no build for CUDA 13.
  const auto major =
      choose_cuda_major(gpus, package.name == "tensorflow" ? 12 : package.cuda.value_or(Version(12)).major());
  if (!major || (*major == 11 && package.name != "cupy" && package.installer != Installer::conda)) {
    return {advice(
        formatted("No current build of {} serves {}. Keep an environment for each kind of node, or use a container.",
                  package.name, gpus_text(gpus)))};
  }
  if (package.installer == Installer::conda) {
    const std::map<std::string, Strings> names{{"tensorflow", {"tensorflow=*=cuda*"}},
                                               {"jax", {"jaxlib=*=cuda*", "jax"}},
                                               {"cupy", {"cupy"}},
                                               {"numba", {"numba-cuda"}}};
    auto specifications = names.at(package.name);
    specifications.push_back(formatted("cuda-version={}", *major));
    return {command(conda_install(subject, specifications, Version(*major, *major == 12 ? 9 : 8)))};
  }
  const auto* environment = subject.environment();
  if (environment != nullptr && environment->python_version && environment->python_version < Version(3, 10) &&
      !has_current_release(package, *major)) {
    return {
        advice(formatted("The releases of {} that serve {} need a newer Python. Make an environment with Python 3.12.",
                         package.name, gpus_text(gpus)))};
  }
  const auto same = has_current_release(package, *major) ? formatted("=={}", before(package.version, "+")) : "";
  Strings old;
  Strings arguments{"--upgrade"};
  if (package.name == "tensorflow") arguments.push_back("tensorflow[and-cuda]" + same);
  if (package.name == "jax") arguments.push_back(formatted("jax[cuda{}]{}", *major, same));
  if (package.name == "numba") arguments.push_back(formatted("numba-cuda[cu{}]", *major));
  if (package.name == "cupy") arguments.push_back(formatted("cupy-cuda{}x{}", *major, *major > 11 ? "[ctk]" : ""));
  const bool other_major = package.cuda && package.cuda->major() != *major;
  if (package.distribution == "tensorflow-cpu" || (package.name == "cupy" && other_major)) old = {package.distribution};
  if (package.name == "jax" && other_major)
    old = {formatted("jax-cuda{}-plugin", package.cuda->major()), formatted("jax-cuda{}-pjrt", package.cuda->major())};
  const auto install = without_other_majors(subject, *major, pip_install(environment, arguments));
  return {command(old.empty() ? install : formatted("{} && {}", pip_uninstall(environment, old), install))};
}

// "8.0;9.0", or "80;90".
std::string architectures(const std::vector<GpuTarget>& gpus, bool dotted, std::string_view separator = ";") {
  auto capabilities = mapped(gpus, &GpuTarget::capability);
  std::ranges::sort(capabilities);
  Strings names;
  for (const auto capability : capabilities)
    add_once(names, dotted ? capability.text() : std::to_string(capability.number));
  return join(names, separator);
}

Fixes rebuilt_extension(const Subject& subject, const std::vector<GpuTarget>& gpus) {
  const auto& package = subject.package;
  const bool is_local = package.installer == Installer::local;
  Strings arguments{"--force-reinstall", "--no-deps", "--no-cache-dir", "--no-build-isolation"};
  append(arguments, is_local ? (package.source.empty() ? Strings{"."} : package.source)
                             : Strings{"--no-binary", package.distribution,
                                       formatted("{}=={}", package.distribution, before(package.version, "+"))});
  // flash-attn would otherwise download the same wheel again, and has a variable of its own.
  const auto flash = package.distribution == "flash-attn"
                         ? formatted("FLASH_ATTENTION_FORCE_BUILD=TRUE FLASH_ATTN_CUDA_ARCHS={} ",
                                     shell_word(architectures(gpus, false)))
                         : "";
  const auto variable = package.extends == "torch"
                            ? "TORCH_CUDA_ARCH_LIST=" + shell_word(architectures(gpus, true))
                            : "CMAKE_ARGS=" + shell_word("-DCMAKE_CUDA_ARCHITECTURES=" + architectures(gpus, false));
  const auto build = formatted("{}{} {}", flash, variable, pip_install(subject.environment(), arguments));
  return {command(is_local && arguments.back() == "." ? build + "  # in its source folder" : build)};
}

Fixes rebuilt_program(const Subject& subject, const std::vector<GpuTarget>& gpus) {
  const auto major = choose_cuda_major(gpus, subject.package.cuda.value_or(Version(12)).major());
  if (!major) return {advice(formatted("No single CUDA toolkit serves {}. Build it once for each.", gpus_text(gpus)))};
  if (subject.package.installer == Installer::conda) {
    const auto cuda = gpus.front().driver.cuda.value_or(Version(*major, 9));
    return {command(conda_install(subject, {subject.package.distribution, formatted("cuda-version<={}", cuda)}, cuda))};
  }
  Strings flags;
  for (const auto& gpu : gpus)
    add_once(flags, formatted("-gencode arch=compute_{0},code=sm_{0}", gpu.capability.number));
  return {advice(formatted("Build it again with CUDA {} and: cmake {}", *major,
                           shell_word("-DCMAKE_CUDA_ARCHITECTURES=" + architectures(gpus, false)))),
          advice(formatted("Without CMake: nvcc {}", join(flags, " ")))};
}

// For the vendors whose builds, apart from PyTorch's wheels, are in no table.
Fixes other_vendors_build(const Subject& subject, const std::vector<GpuTarget>& gpus) {
  const auto& package = subject.package;
  const auto vendor = gpus.front().vendor;
  if (!std::ranges::all_of(gpus, [&](const GpuTarget& gpu) { return gpu.vendor == vendor; })) {
    return {advice(formatted("No single build of {} serves {}. Keep an environment for each vendor.", package.name,
                             gpus_text(gpus)))};
  }
  if (vendor == Vendor::habana)
    return {
        advice("Install the Gaudi software of the driver's release with habanalabs-installer.sh, or use its container "
               "image.")};
  if (package.name == "torch") return torch_wheel(subject, package, gpus);
  Strings targets;
  for (const auto& gpu : gpus) add_once(targets, gpu.arch);
  if (package.role == Role::framework)
    return {advice(formatted("Install {}'s build or plugin of {}.", names_of(vendor).title, package.name))};
  if (vendor == Vendor::intel)
    return {advice("Build it again with -fsycl-targets=spir64, which runs on every Intel GPU.")};
  const auto list = shell_word(join(targets, ";"));
  return {advice(package.extends == "torch" ? "Build it again with PYTORCH_ROCM_ARCH=" + list
                                            : "Build it again with -DCMAKE_HIP_ARCHITECTURES=" + list)};
}

// The index that the installed torch came from, as its version says.
Strings index_of(const Package& torch) {
  const auto variant = after(torch.version, "+");
  const bool is_published =
      variant.starts_with("cu") || variant.starts_with("rocm") || variant == "cpu" || variant == "xpu";
  return is_published ? Strings{"--index-url", std::string(torch_indexes) + std::string(variant)} : Strings{};
}

Fixes other_build(const Subject& subject) {
  const auto& package = subject.package;
  const auto gpus = gpus_to_serve(subject.context);
  if (std::ranges::any_of(gpus, [](const GpuTarget& gpu) { return gpu.vendor != Vendor::nvidia; }))
    return other_vendors_build(subject, gpus);
  const auto* torch = package.name == "torch"       ? &package
                      : is_torch_companion(package) ? find_by(subject.software.packages, "torch", &Package::name)
                                                    : nullptr;
  if (torch != nullptr) return torch_build(subject, *torch, gpus);
  if (package.role == Role::framework) return toolkit_framework(subject, gpus);
  if (package.role == Role::program || package.installer == Installer::conda) return rebuilt_program(subject, gpus);
  if (package.installer == Installer::local) return rebuilt_extension(subject, gpus);
  const auto another =
      advice(formatted("Install a release of {} that is built for {}.", package.distribution, gpus_text(gpus)));
  // These publish no source distribution, and an old driver needs another toolkit rather than another target.
  const bool is_binary_only =
      is_torch_companion(package) || package.name.starts_with("cupy") || package.name.starts_with("nvidia-");
  const auto is_too_old = [&](const GpuTarget& gpu) {
    return package.cuda && gpu.driver.runs_cuda(*package.cuda) == false;
  };
  if (package.name == "bitsandbytes")
    return {command(pip_install(subject.environment(), {"--upgrade", "--no-deps", "bitsandbytes"})), another};
  if (is_binary_only || std::ranges::any_of(gpus, is_too_old) || subject.environment()->kind == EnvironmentKind::wheel)
    return {another};
  return {rebuilt_extension(subject, gpus).front(), another};
}

}  // namespace

std::string pip_install(const Environment* environment, const Strings& arguments) {
  return pip(environment, "install", arguments);
}
std::string pip_uninstall(const Environment* environment, const Strings& names) {
  return pip(environment, "uninstall", names);
}

std::string conda_install(const Subject& subject, const Strings& specifications, const std::optional<Version>& cuda) {
  // On a node without a driver, the solver picks CPU builds unless it is told of one.
  return formatted("{}{} -c conda-forge {}", cuda ? formatted("CONDA_OVERRIDE_CUDA={} ", *cuda) : "",
                   conda(subject, "install"), join(mapped(specifications, shell_word), " "));
}

Fix unshadow(const Case& context, const Shadow& shadow) {
  if (shadow.source != "PYTHONPATH") return command("export PYTHONNOUSERSITE=1");
  Strings kept;
  for (const auto entry : words(context.variables()["PYTHONPATH"], ":")) {
    if (tidy_path(entry) != shadow.folder) kept.emplace_back(entry);
  }
  return command("export PYTHONPATH=" + shell_word(join(kept, ":")));
}

std::string pip_reinstall(const Environment* environment, const std::string& pinned, const Strings& options) {
  Strings arguments{"--force-reinstall", "--no-deps", pinned};
  append(arguments, options);
  return pip_install(environment, arguments);
}

Fix reinstall(const Subject& subject, const std::string& owner) {
  const auto& package = subject.package;
  const auto* environment = subject.environment();
  if (environment != nullptr && environment->kind == EnvironmentKind::wheel)
    return advice("Download the wheel for this Python and CPU.");
  if (owner.starts_with("nvidia-") || (package.name == "jax" && package.installer == Installer::pip && !owner.empty()))
    return command(pip_reinstall(environment, owner));
  const auto version = std::string(before(package.version, "+"));
  const auto name = package.name == "jax" ? "jaxlib" : package.distribution;
  if (package.installer == Installer::conda) {
    const auto known = package.name == "torch" ? "pytorch" : name;
    return command(conda_install(subject, {"--force-reinstall", known}, package.cuda));
  }
  if (package.installer == Installer::local) return advice(formatted("Build and install {} again.", package.name));
  return command(pip_reinstall(environment, version.empty() ? name : formatted("{}=={}", name, version),
                               package.name == "torch" || is_torch_companion(package) ? index_of(package) : Strings{}));
}

Fixes fitting_build(const Subject& subject) {
  const auto& package = subject.package;
  const auto* environment = subject.environment();
  if (environment == nullptr) return other_build(subject);
  // Installing another build would leave the same copy in front of it.
  if (const auto* shadow = find_by(environment->shadows, package.distribution, &Shadow::name))
    return {unshadow(subject.context, *shadow)};
  auto fixes = other_build(subject);
  const auto folder = parent_of(package.location);
  if (package.installer == Installer::local || is_under(folder, environment->prefix) ||
      !contains(words(subject.context.variables()["PYTHONPATH"], ":"), folder, tidy_path))
    return fixes;
  const auto leave = unshadow(subject.context, {.folder = folder, .source = "PYTHONPATH"}).text;
  for (auto& fix : fixes) {
    if (fix.is_command) fix.text = formatted("{} && {}", leave, fix.text);
  }
  fixes.push_back(advice(
      formatted("{} comes from {} on PYTHONPATH. If a module puts it there, load another release of that module.",
                package.name, folder)));
  return fixes;
}

Fixes matching_extension(const Subject& subject) {
  const auto& package = subject.package;
  const auto* torch = find_by(subject.software.packages, "torch", &Package::name);
  if (package.name == "bitsandbytes") return fitting_build(subject);
  if (package.installer == Installer::conda) {
    const bool cuda = torch != nullptr && torch->cuda && is_torch_companion(package);
    return {command(conda_install(subject, {package.distribution + (cuda ? "=*=cuda*" : "")},
                                  torch != nullptr ? torch->cuda : std::nullopt))};
  }
  if (torch == nullptr || !(is_torch_companion(package) || package.name == "xformers"))
    return rebuilt_extension(subject, gpus_to_serve(subject.context));
  // With torch pinned, pip itself finds the release that goes with it.
  Strings arguments{formatted("torch=={}", before(torch->version, "+")), package.distribution};
  append(arguments, index_of(*torch));
  return {command(formatted("{} && {}", pip_uninstall(subject.environment(), {package.distribution}),
                            pip_install(subject.environment(), arguments)))};
}

Fixes install_component(const Subject& subject, std::string_view id, const std::string& version) {
  const auto& kind = *component_kind(id);
  const auto& package = subject.package;
  const auto cuda = package.cuda.value_or(Version(12));
  const auto* environment = subject.environment();
  const auto module =
      advice(formatted("Load a module that provides {} for CUDA {}, in the job too.", kind.title, cuda.major()));
  if (environment == nullptr) return {module};
  // Before 2.14, TensorFlow looks only where the loader does.
  const bool ignores_wheels = package.name == "tensorflow" && Version::parse(package.version) < Version(2, 14);
  if (package.installer == Installer::conda || (ignores_wheels && environment->kind == EnvironmentKind::conda)) {
    if (cuda.major() >= 12)
      return {command(
          conda_install(subject, {std::string(kind.conda) + version, formatted("cuda-version={}", cuda.major())}))};
    return {command(conda_install(subject, {formatted("cudatoolkit={}", cuda.major_minor()),
                                            "cudnn" + (id == "cudnn" && !version.empty() ? version : "<9")}))};
  }
  if (ignores_wheels || kind.wheel.empty() || cuda.major() < 11) return {module};
  // From CUDA 13 only cuDNN and NCCL keep the major in their names.
  auto wheel = cuda.major() >= 13 && (id == "nvvm" || id == "libdevice") ? "nvidia-nvvm" : std::string(kind.wheel);
  if (cuda.major() < 13 || id == "cudnn" || id == "nccl") wheel += formatted("-cu{}", cuda.major());
  return {command(pip_install(environment, {wheel + version})), module};
}

}  // namespace gpuready
