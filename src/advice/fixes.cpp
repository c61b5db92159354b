#include "advice/fixes.hpp"

#include "advice/choices.hpp"
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "judge/blame.hpp"

namespace gpuready {
namespace {

bool is_companion(const Package& package) { return !notes_on(package.name).companion_of.empty(); }

// With no GPU named, a fix should suit the GPUs that most clusters have.
std::vector<GpuKind> gpus_to_serve(const Context& context) {
  if (context.has_gpus() && !context.destination.gpus.empty()) return context.destination.gpus;
  const auto driver = context.question.driver ? CudaDriver::of_release(*context.question.driver) : CudaDriver{};
  const auto& vendor = usual_vendor().id;
  return {{.vendor = vendor, .capability = {80}, .driver = driver},
          {.vendor = vendor, .capability = {90}, .driver = driver}};
}

// For the vendors whose builds, apart from PyTorch's wheels, are in no table.
Fixes other_vendors_build(const Subject& subject, const std::vector<GpuKind>& gpus) {
  const auto& package = subject.package;
  const auto vendor = gpus.front().vendor;
  if (!std::ranges::all_of(gpus, [&](const GpuKind& gpu) { return gpu.vendor == vendor; })) {
    return {advice(formatted("No single build of {} serves {}. Keep an environment for each vendor.", package.name,
                             gpus_text(gpus)))};
  }
  const auto& maker = vendor_named(vendor);
  if (auto fixes = maker.other_build != nullptr ? maker.other_build(subject, gpus) : Fixes{}; !fixes.empty())
    return fixes;
  if (package.name == "torch") return torch_wheel(subject, package, gpus);
  return {advice(formatted("Install {}'s build or plugin of {}.", maker.title, package.name))};
}

Fixes other_build(const Subject& subject) {
  const auto& package = subject.package;
  const auto gpus = gpus_to_serve(subject.context);
  if (std::ranges::any_of(gpus, [](const GpuKind& gpu) { return !vendor_named(gpu.vendor).is_usual; }))
    return other_vendors_build(subject, gpus);
  const auto* torch = package.name == "torch" ? &package
                      : is_companion(package) ? find_by(subject.software.packages, "torch", &Package::name)
                                              : nullptr;
  if (torch != nullptr) return torch_build(subject, *torch, gpus);
  if (package.role == Role::framework) return toolkit_framework(subject, gpus);
  if (package.role == Role::program || package.installer == Installer::conda) return rebuilt_program(subject, gpus);
  if (package.installer == Installer::local) return rebuilt_extension(subject, gpus);
  const auto another =
      advice(formatted("Install a release of {} that is built for {}.", package.distribution, gpus_text(gpus)));
  // These publish no source distribution, and an old driver needs another toolkit rather than another target.
  const bool is_binary_only =
      is_companion(package) || package.name.starts_with("cupy") || package.name.starts_with("nvidia-");
  const auto is_too_old = [&](const GpuKind& gpu) {
    return package.cuda && gpu.driver.runs_cuda(*package.cuda) == false;
  };
  if (package.name == "bitsandbytes")
    return {install_command(pip_install(subject.environment(), {"--upgrade", "--no-deps", "bitsandbytes"})), another};
  if (is_binary_only || std::ranges::any_of(gpus, is_too_old) || subject.environment()->kind == EnvironmentKind::wheel)
    return {another};
  return {rebuilt_extension(subject, gpus).front(), another};
}

}  // namespace

Fix reinstall(const Subject& subject, const std::string& owner) {
  const auto& package = subject.package;
  const auto* environment = subject.environment();
  if (environment != nullptr && environment->kind == EnvironmentKind::wheel)
    return advice("Download the wheel for this Python and CPU.");
  if (owner.starts_with("nvidia-") || (package.name == "jax" && package.installer == Installer::pip && !owner.empty()))
    return install_command(pip_reinstall(environment, owner));
  const auto version = std::string(before(package.version, "+"));
  const auto name = package.name == "jax" ? "jaxlib" : package.distribution;
  if (package.installer == Installer::conda) {
    const auto known = package.name == "torch" ? "pytorch" : name;
    return install_command(conda_install(subject, {"--force-reinstall", known}, package.cuda));
  }
  if (package.installer == Installer::local) return advice(formatted("Build and install {} again.", package.name));
  return install_command(
      pip_reinstall(environment, version.empty() ? name : formatted("{}=={}", name, version),
                    package.name == "torch" || is_companion(package) ? index_of(package) : Strings{}));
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
    if (fix.is_command()) fix.text = formatted("{} && {}", leave, fix.text);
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
    const bool cuda = torch != nullptr && torch->cuda && is_companion(package);
    return {install_command(conda_install(subject, {package.distribution + (cuda ? "=*=cuda*" : "")},
                                          torch != nullptr ? torch->cuda : std::nullopt))};
  }
  if (torch == nullptr || !(is_companion(package) || package.name == "xformers"))
    return rebuilt_extension(subject, gpus_to_serve(subject.context));
  // With torch pinned, pip itself finds the release that goes with it.
  Strings arguments{formatted("torch=={}", before(torch->version, "+")), package.distribution};
  append(arguments, index_of(*torch));
  return {install_command(formatted("{} && {}", pip_uninstall(subject.environment(), {package.distribution}),
                                    pip_install(subject.environment(), arguments)))};
}

std::string gpus_text(const std::vector<GpuKind>& gpus) {
  return listed(mapped(gpus, [](const GpuKind& gpu) {
    return gpu.driver.cuda ? formatted("{} on {}", gpu.text(), gpu.driver.text()) : gpu.text();
  }));
}

}  // namespace gpuready
