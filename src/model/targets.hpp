// The GPUs that software is judged against.
#pragma once

#include "model/cuda_driver.hpp"
#include "model/devices.hpp"
#include "model/site.hpp"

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
  // Known only of a node that was measured.
  std::optional<Version> glibc;

  // "8.0", "gfx90a", or nothing.
  [[nodiscard]] std::string kind() const;
  // "A100 (8.0)".
  [[nodiscard]] std::string text() const;
  // Equal for those on which any software has the same verdict.
  [[nodiscard]] std::string key() const;
};

GPUREADY_ENUM(Required, none, any, cuda, xpu, hpu, rocm)

// What the user asked.
struct Question {
  Strings gpus;
  Strings partitions;
  // From --node.
  std::vector<NodeRecord> nodes;
  // For `run`, which judges only what this job has.
  Strings command;
  SiteSettings site;
  // For `job`: the script has no request yet, and any GPU type may be chosen.
  bool is_choosing = false;
  std::optional<Version> driver;
  Required require = Required::none;
  // For `map`: the ranks on one node.
  int ranks = 0;
  // False where devices were only listed.
  bool expects_trials = true;
};

// `generations` only informs: lacking code for a GPU that the user does not have is no fault. `none` is a CPU job.
GPUREADY_ENUM(TargetSource, named, local, generations, cluster, none)

// From best to worst.
GPUREADY_ENUM(Cell, ok, unknown, jit, warn, fail)

// One kind of GPU in one partition.
struct Offer {
  std::string partition;
  // Empty if the GRES has none.
  std::string type;
  // To be asked for too, where the type leaves a choice.
  std::string feature;
  // All that it may be. None if the labels tell nothing.
  std::vector<GpuTarget> models;
  int nodes = 0;
  int idle_nodes = 0;
  int per_node = 0;
  int cores_per_gpu = 4;
  // When the profile saw it, if it has.
  std::optional<Timestamp> measured;
  // Once it is judged: whether the software runs on it, unless that is unknown, and the verdict for each package.
  std::optional<bool> runs;
  std::map<std::string, Cell> cells;

  [[nodiscard]] std::string label() const {
    return !type.empty() ? type : !models.empty() ? models.front().name : "the GPU";
  }
};

struct Targets {
  TargetSource source = TargetSource::generations;
  // Each kind once.
  std::vector<GpuTarget> gpus;
  // Names that mean no known GPU.
  Strings unknown;
  std::vector<Offer> offers;
  // No partition was named, so one type that works is enough.
  bool is_free_choice = false;
  // A script asks for GPUs, of whatever kind.
  bool is_wanted = false;
};

GpuTarget target_of(const GpuModel& model);

Targets choose_targets(const Snapshot& snapshot, const Question& question);

}  // namespace gpuready
