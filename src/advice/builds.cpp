#include "advice/builds.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "model/code_fit.hpp"
#include "model/plugins.hpp"

namespace gpuready {
namespace {

bool serves(const TorchBuild& build, const GpuKind& gpu) {
  const auto backend = vendor_named(gpu.vendor).backend;
  if (backend == backend::rocm) return contains(build.architectures, gpu.arch);
  if (backend != backend::cuda) return build.index == backend;
  const auto cuda = cuda_of(build);
  if (!cuda || gpu.driver.runs_cuda(*cuda) == false) return false;
  CodeGroup group{.parts = 1};
  for (const auto& target : build.architectures) group.entries.push_back(parse_architecture(target).value());
  return fit_code({.groups = {group}, .built_with = cuda}, gpu.capability, {}).fit == Fit::native;
}

bool serves_all(const TorchBuild& build, const std::vector<GpuKind>& gpus) {
  return std::ranges::all_of(gpus, [&](const GpuKind& gpu) { return serves(build, gpu); });
}

bool installs_on(const TorchBuild& build, const Platform& platform) {
  const auto& [oldest, newest] = build.release->python;
  if (platform.python && (*platform.python < oldest || *platform.python > newest)) return false;
  if (platform.has_numpy2 && build.release->torch < Version(2, 3)) return false;
  return build.machine == platform.machine && (!platform.glibc || *platform.glibc >= build.glibc);
}

bool has_unknown_driver(const std::vector<GpuKind>& gpus) {
  return std::ranges::any_of(gpus, [](const GpuKind& gpu) { return !gpu.driver.cuda; });
}

}  // namespace

std::optional<Version> cuda_of(const TorchBuild& build) {
  const auto number = parse_number(after(build.index, build.index.starts_with("cuda") ? "cuda" : "cu"));
  return number ? std::optional(Version(*number / 10, *number % 10)) : std::nullopt;
}

const TorchBuild* choose_torch_wheel(const std::vector<GpuKind>& gpus, const Platform& platform,
                                     const Version& installed) {
  const auto cost = [&](const TorchBuild& build) {
    const auto cuda = cuda_of(build).value_or(Version());
    const auto& torch = build.release->torch;
    const int steps = ((torch.major() - installed.major()) * 100) + torch.minor() - installed.minor();
    // Most drivers in use run CUDA 12 and not all run 13. Upgrades come before downgrades, and a low minor suits more
    // drivers.
    return std::tuple(cuda.major() > 12 && has_unknown_driver(gpus), build.unconfirmed && steps != 0, steps < 0,
                      std::abs(steps), cuda.major() != 12, cuda.minor(), -(&build - torch_table().wheels.data()));
  };
  const TorchBuild* best = nullptr;
  for (const auto& build : torch_table().wheels) {
    if (installs_on(build, platform) && serves_all(build, gpus) && (best == nullptr || cost(build) < cost(*best)))
      best = &build;
  }
  return best;
}

const TorchBuild* choose_conda_torch(const std::vector<GpuKind>& gpus) {
  const auto& builds = torch_table().conda;
  const auto found = std::ranges::find_if(builds, [&](const TorchBuild& build) { return serves_all(build, gpus); });
  return found == builds.end() ? nullptr : &*found;
}

std::optional<int> choose_cuda_major(const std::vector<GpuKind>& gpus, int preferred) {
  for (const int major : {std::max(preferred, 12), 12, 13, 11}) {
    const Version newest(major, major == 11 ? 8 : 9);
    const auto fits = [&](const GpuKind& gpu) {
      const auto* generation = generation_of(gpu.capability);
      if (gpu.driver.runs_cuda(newest) == false) return false;
      return generation == nullptr ||
             (generation->first_toolkit <= newest && newest < generation->dropped_by_toolkit.value_or(Version(99)));
    };
    if (std::ranges::all_of(gpus, fits)) return major;
  }
  return std::nullopt;
}

}  // namespace gpuready
