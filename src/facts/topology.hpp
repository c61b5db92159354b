#pragma once

#include "facts/host.hpp"

namespace gpuready {

// Where an accelerator hangs in the machine. Numbers are the operating system's.
struct Locality {
  PciAccelerator card;
  std::vector<int> numa_nodes;
  std::vector<int> cores;
  GPUREADY_FIELDS(card, numa_nodes, cores)
};

struct Topology {
  std::vector<Locality> devices;
  // The cores of each NUMA node that has any.
  std::vector<std::vector<int>> domains;
  GPUREADY_FIELDS(devices, domains)
};

}  // namespace gpuready
