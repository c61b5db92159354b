#pragma once

#include "facts/cluster.hpp"
#include "facts/record.hpp"

namespace gpuready {

GPUREADY_ENUM(VisitState, waiting, answered, unavailable, refused, never_started, silent)

// A survey's job on one node.
struct Visit {
  std::string node;
  std::string partition;
  // For --gres. Empty on a CPU node.
  std::string gres;
  VisitState state = VisitState::waiting;
  // Slurm's reason, or the job's last words.
  std::string detail;
  // A node on which gpuready could not run has a record with only its CPU, and no findings.
  std::optional<NodeRecord> record;
  std::vector<StatedFinding> findings;
};

}  // namespace gpuready
