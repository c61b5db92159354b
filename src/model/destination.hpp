// The GPUs that software is judged against.
#pragma once

#include "facts/case.hpp"
#include "facts/site.hpp"
#include "model/cuda_driver.hpp"
#include "model/devices.hpp"

namespace gpuready {

struct GpuKind {
  // "A100". Empty where only the capability is known.
  std::string name;
  std::string vendor;
  // What it runs depends on these two, or else on `arch`, as in "gfx90a".
  Capability capability;
  CudaDriver driver;
  std::string arch;
  int tiles = 1;
  // The node's kind of CPU, where that is certain.
  std::string machine;
  bool consumer = false;
  // It was named with its driver, which --driver then does not change.
  bool has_own_driver = false;
  // Known only of a node that was measured.
  std::optional<Version> glibc;

  // "8.0", "gfx90a", or nothing.
  [[nodiscard]] std::string kind() const;
  // "A100 (8.0)".
  [[nodiscard]] std::string text() const;
  // Equal for those on which any software has the same verdict.
  [[nodiscard]] std::string key() const;
};

// `generations` only informs: lacking code for a GPU that the user does not have is no fault. `none` is a CPU job.
GPUREADY_ENUM(GpuSource, named, local, generations, cluster, none)

// From best to worst.
GPUREADY_ENUM(Cell, ok, unknown, jit, warn, fail)

// One kind of GPU in one partition.
struct Offer {
  std::string partition;
  // Empty if the GRES has none.
  std::string type;
  // To be asked for too, where the type leaves a choice.
  std::string feature;
  // The options that ask for one.
  std::string request;
  // All that it may be. None if the labels tell nothing.
  std::vector<GpuKind> models;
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

struct Destination {
  GpuSource source = GpuSource::generations;
  // Each kind once.
  std::vector<GpuKind> gpus;
  // Names that mean no known GPU.
  Strings unknown;
  std::vector<Offer> offers;
  // No partition was named, so one type that works is enough.
  bool is_free_choice = false;
  // A script asks for GPUs, of whatever kind.
  bool is_wanted = false;
};

GpuKind gpu_of(const GpuModel& model);

Destination destination_of(const Case& seen, const Question& question);

// The parts of the script, or else one bare request for each partition that was named.
std::vector<JobRequest> requests_asked_about(const Case& seen, const Question& question);

// The first nodes that have it as a GPU type or a feature, or null.
const NodeGroup* group_labelled(const Case& seen, std::string_view label);

}  // namespace gpuready
