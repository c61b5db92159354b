// Which published build would serve a set of GPUs.
#pragma once

#include "model/destination.hpp"

namespace gpuready {

struct Platform {
  std::string machine = "x86_64";
  std::optional<Version> python;
  std::optional<Version> glibc;
  bool has_numpy2 = false;
};

// The wheel closest to the installed release, so that what was built on it has the best chance of still working.
// Null if no single one serves every GPU.
const TorchBuild* choose_torch_wheel(const std::vector<GpuKind>& gpus, const Platform& platform,
                                     const Version& installed);
const TorchBuild* choose_conda_torch(const std::vector<GpuKind>& gpus);

// The CUDA release of a build: 12.8 for cu128 and for cuda128. Nothing if it is no CUDA build.
std::optional<Version> cuda_of(const TorchBuild& build);

// The CUDA major whose newest toolkit compiles for every GPU and runs on every driver, `preferred` if that one does.
std::optional<int> choose_cuda_major(const std::vector<GpuKind>& gpus, int preferred);

}  // namespace gpuready
