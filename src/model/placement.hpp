// Which rank this process is, and which cores and device go with it.
#pragma once

#include "model/devices.hpp"

namespace gpuready {

struct Rank {
  int global = 0;
  // Within its node.
  int local = 0;
  // The variable that gave `global`, which tells the launcher.
  std::string_view variable;
};

// Nothing outside srun, mpirun and torchrun.
std::optional<Rank> rank_of(const Variables& variables);

// Where a device hangs, or null.
const Locality* locality_of(const Snapshot& snapshot, const Device& device);

// What `map` shows: the visible devices, or else the cards that the topology or the bus has.
std::vector<Device> mapped_devices(const Snapshot& snapshot);

// The devices that this process will use: a rank's own, or all.
std::vector<Device> own_devices(const std::vector<Device>& devices, const Variables& variables);

// The local ranks that get a device, when they are dealt out in turn. `device` is an element of `devices`.
std::vector<int> ranks_on(const Device& device, const std::vector<Device>& devices, int ranks);

// A node of Intel Max cards that is not here.
LevelZeroFacts imagined_intel_node(int cards, int tiles);

// "0-15,32-47".
std::string ranges_text(const std::vector<int>& numbers);

}  // namespace gpuready
