// The GPUs that software is judged against.
#pragma once

#include "model/cuda_driver.hpp"
#include "model/devices.hpp"

namespace gpuready {

struct GpuTarget {
  // "A100". Empty where only the capability is known.
  std::string name;
  Vendor vendor = Vendor::nvidia;
  // These two are NVIDIA's.
  Capability capability;
  CudaDriver driver;
  // These are the others': "gfx90a", or an Intel IP version.
  std::string arch;
  int tiles = 1;
  // The node's kind of CPU, where that is certain.
  std::string machine;
  bool consumer = false;

  // "8.0", "gfx90a", or nothing.
  [[nodiscard]] std::string kind() const;
  // "A100 (8.0)".
  [[nodiscard]] std::string text() const;
};

GPUREADY_ENUM(Required, none, any, cuda, xpu, hpu, rocm)

// What the user asked.
struct Question {
  Strings gpus;
  std::optional<Version> driver;
  Required require = Required::none;
  // For `map`: the ranks on one node.
  int ranks = 0;
  // False where devices were only listed.
  bool expects_trials = true;
};

// `generations` only informs: lacking code for a GPU that the user does not have is no fault.
GPUREADY_ENUM(TargetSource, named, local, generations)

struct Targets {
  TargetSource source = TargetSource::generations;
  // Each kind once.
  std::vector<GpuTarget> gpus;
  // Names that mean no known GPU.
  Strings unknown;
};

// A capability, or every model that a label such as "a100", "Tesla V100-SXM2" or "rtx_6000" may mean.
std::vector<GpuTarget> gpus_named(std::string_view label);

Targets choose_targets(const Snapshot& snapshot, const Question& question);

}  // namespace gpuready
