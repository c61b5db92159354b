#pragma once

#include "model/destination.hpp"

namespace gpuready {

// What makes nodes interchangeable, as far as Slurm tells.
std::string kind_of(const NodeGroup& group);

// The profile's nodes, by their kind.
class MeasuredNodes {
 public:
  explicit MeasuredNodes(const Case& seen);
  // Replaces what the labels suggest for one GPU type, and gives the time of the oldest record that it used.
  std::optional<Timestamp> refine(const NodeGroup& group, std::vector<GpuKind>& models) const;

 private:
  std::map<std::string, std::vector<const NodeRecord*>> by_kind_;
};

}  // namespace gpuready
