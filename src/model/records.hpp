// From facts to what is stored of them, and back to GPUs that software can be judged against.
#pragma once

#include "model/gpu_labels.hpp"

namespace gpuready {

NodeRecord node_record(const Snapshot& snapshot);
Record record_of(const Snapshot& snapshot);

std::vector<GpuTarget> targets_of(const NodeRecord& node);
// "4 x A100, 1 x T4", or "no GPU".
std::string gpus_text(const NodeRecord& node);
// "550.54", or "550.54, 1.21.0".
std::string drivers_text(const NodeRecord& node);

// What makes nodes interchangeable, as far as Slurm tells.
std::string kind_of(const NodeGroup& group);

// The profile's nodes, by their kind.
class MeasuredNodes {
 public:
  explicit MeasuredNodes(const Snapshot& snapshot);
  // Replaces what the labels suggest for one GPU type, and gives the time of the oldest record that it used.
  std::optional<Timestamp> refine(const NodeGroup& group, std::vector<GpuTarget>& models) const;

 private:
  std::map<std::string, std::vector<const NodeRecord*>> by_kind_;
};

}  // namespace gpuready
