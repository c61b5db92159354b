#include "advice/builds.hpp"
#include "advice/choices.hpp"
#include "facts/components.hpp"

namespace gpuready {
namespace {

// "8.0;9.0", or "80;90".
std::string architectures(const std::vector<GpuKind>& gpus, bool dotted, std::string_view separator = ";") {
  auto capabilities = mapped(gpus, &GpuKind::capability);
  std::ranges::sort(capabilities);
  Strings names;
  for (const auto capability : capabilities)
    add_once(names, dotted ? capability.text() : std::to_string(capability.number));
  return join(names, separator);
}

// Whether the installed release can bring its own CUDA libraries, so that a fix need not change it.
bool has_current_release(const Package& package, int major) {
  const auto release = Version::parse(package.version);
  if (package.name == "tensorflow") return release >= Version(2, 17);
  return package.name == "jax" && release >= Version::parse(major == 12 ? "0.4.30" : "0.7.2");
}

std::string conda_framework(const Subject& subject, int major) {
  const std::map<std::string, Strings> names{{"tensorflow", {"tensorflow=*=cuda*"}},
                                             {"jax", {"jaxlib=*=cuda*", "jax"}},
                                             {"cupy", {"cupy"}},
                                             {"numba", {"numba-cuda"}}};
  auto specifications = names.at(subject.package.name);
  specifications.push_back(formatted("cuda-version={}", major));
  return conda_install(subject, specifications, Version(major, major == 12 ? 9 : 8));
}

std::string wheel_of(const Package& package, int major) {
  const auto same = has_current_release(package, major) ? formatted("=={}", before(package.version, "+")) : "";
  if (package.name == "tensorflow") return "tensorflow[and-cuda]" + same;
  if (package.name == "jax") return formatted("jax[cuda{}]{}", major, same);
  if (package.name == "numba") return formatted("numba-cuda[cu{}]", major);
  return formatted("cupy-cuda{}x{}", major, major > 11 ? "[ctk]" : "");
}

// Those that the new wheel would not replace.
Strings wheels_in_the_way(const Package& package, int major) {
  const int old = package.cuda.value_or(Version(major)).major();
  if (package.distribution == "tensorflow-cpu" || (package.name == "cupy" && old != major))
    return {package.distribution};
  if (package.name != "jax" || old == major) return {};
  return {formatted("jax-cuda{}-plugin", old), formatted("jax-cuda{}-pjrt", old)};
}

}  // namespace

Fixes toolkit_framework(const Subject& subject, const std::vector<GpuKind>& gpus) {
  const auto& package = subject.package;
  // TensorFlow has no build for CUDA 13.
  const auto major =
      choose_cuda_major(gpus, package.name == "tensorflow" ? 12 : package.cuda.value_or(Version(12)).major());
  if (!major || (*major == 11 && package.name != "cupy" && package.installer != Installer::conda))
    return {advice(
        formatted("No current build of {} serves {}. Keep an environment for each kind of node, or use a container.",
                  package.name, gpus_text(gpus)))};
  if (package.installer == Installer::conda) return {install_command(conda_framework(subject, *major))};
  const auto* environment = subject.environment();
  if (environment != nullptr && environment->python_version && environment->python_version < Version(3, 10) &&
      !has_current_release(package, *major))
    return {
        advice(formatted("The releases of {} that serve {} need a newer Python. Make an environment with Python 3.12.",
                         package.name, gpus_text(gpus)))};
  const auto old = wheels_in_the_way(package, *major);
  const auto install =
      without_other_majors(subject, *major, pip_install(environment, {"--upgrade", wheel_of(package, *major)}));
  return {install_command(old.empty() ? install : formatted("{} && {}", pip_uninstall(environment, old), install))};
}

Fixes rebuilt_extension(const Subject& subject, const std::vector<GpuKind>& gpus) {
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
  return {install_command(is_local && arguments.back() == "." ? build + "  # in its source folder" : build)};
}

Fixes rebuilt_program(const Subject& subject, const std::vector<GpuKind>& gpus) {
  const auto major = choose_cuda_major(gpus, subject.package.cuda.value_or(Version(12)).major());
  if (!major) return {advice(formatted("No single CUDA toolkit serves {}. Build it once for each.", gpus_text(gpus)))};
  if (subject.package.installer == Installer::conda) {
    const auto cuda = gpus.front().driver.cuda.value_or(Version(*major, 9));
    return {install_command(
        conda_install(subject, {subject.package.distribution, formatted("cuda-version<={}", cuda)}, cuda))};
  }
  Strings flags;
  for (const auto& gpu : gpus)
    add_once(flags, formatted("-gencode arch=compute_{0},code=sm_{0}", gpu.capability.number));
  return {advice(formatted("Build it again with CUDA {} and: cmake {}", *major,
                           shell_word("-DCMAKE_CUDA_ARCHITECTURES=" + architectures(gpus, false)))),
          advice(formatted("Without CMake: nvcc {}", join(flags, " ")))};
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
      return {install_command(
          conda_install(subject, {std::string(kind.conda) + version, formatted("cuda-version={}", cuda.major())}))};
    return {install_command(conda_install(subject, {formatted("cudatoolkit={}", cuda.major_minor()),
                                                    "cudnn" + (id == "cudnn" && !version.empty() ? version : "<9")}))};
  }
  if (ignores_wheels || kind.wheel.empty() || cuda.major() < 11) return {module};
  // From CUDA 13 only cuDNN and NCCL keep the major in their names.
  auto wheel = cuda.major() >= 13 && (id == "nvvm" || id == "libdevice") ? "nvidia-nvvm" : std::string(kind.wheel);
  if (cuda.major() < 13 || id == "cudnn" || id == "nccl") wheel += formatted("-cu{}", cuda.major());
  return {install_command(pip_install(environment, {wheel + version})), module};
}

}  // namespace gpuready
