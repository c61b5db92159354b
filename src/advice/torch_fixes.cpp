#include "advice/builds.hpp"
#include "advice/choices.hpp"

namespace gpuready {
namespace {

constexpr std::string_view torch_indexes = "https://download.pytorch.org/whl/";

Platform platform_of(const Subject& subject, const std::vector<GpuKind>& gpus) {
  Platform platform;
  if (const auto& host = subject.context.seen.node.host) platform = {.machine = host->machine, .glibc = host->glibc};
  if (!gpus.front().machine.empty()) platform.machine = gpus.front().machine;
  if (gpus.front().glibc)
    platform.glibc = std::ranges::min(
        mapped(filtered(gpus, [](const GpuKind& gpu) { return gpu.glibc.has_value(); }), &GpuKind::glibc));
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

}  // namespace

Fixes torch_wheel(const Subject& subject, const Package& torch, const std::vector<GpuKind>& gpus) {
  const auto platform = platform_of(subject, gpus);
  const auto installed = Version::parse(torch.version).value_or(Version(2, 8));
  if (const auto* build = choose_torch_wheel(gpus, platform, installed)) {
    return {install_command(without_other_majors(subject, cuda_of(*build).value_or(Version()).major(),
                                                 torch_wheel_command(subject, *build, subject.environment())))};
  }
  if (const auto* build = choose_torch_wheel(gpus, {.machine = platform.machine, .glibc = platform.glibc}, installed)) {
    return {advice(
        formatted("No PyTorch build for Python {} serves {}. Make an environment with Python {}, and in it run: {}",
                  platform.python.value_or(Version()), gpus_text(gpus), build->release->python.second,
                  torch_wheel_command(subject, *build, nullptr)))};
  }
  const auto is_served = [&](const GpuKind& gpu) {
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

Fixes torch_build(const Subject& subject, const Package& torch, const std::vector<GpuKind>& gpus) {
  const auto* build = choose_conda_torch(gpus);
  if (torch.installer != Installer::conda) return torch_wheel(subject, torch, gpus);
  if (build == nullptr) {
    auto fixes = torch_wheel(subject, torch, gpus);
    if (fixes.front().is_command())
      fixes.front().text = formatted("{} pytorch && {}", conda_command(subject, "remove --force"), fixes.front().text);
    return fixes;
  }
  Strings specifications{formatted("pytorch=*={}*", build->index)};
  append(specifications, companions_of(subject));
  if (subject.environment()->python_version < Version(3, 10)) specifications.emplace_back("python=3.12");
  return {install_command(conda_install(subject, specifications, cuda_of(*build)))};
}

Strings index_of(const Package& torch) {
  const auto variant = after(torch.version, "+");
  const bool is_published =
      variant.starts_with("cu") || variant.starts_with("rocm") || variant == "cpu" || variant == "xpu";
  return is_published ? Strings{"--index-url", std::string(torch_indexes) + std::string(variant)} : Strings{};
}

}  // namespace gpuready
