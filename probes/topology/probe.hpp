#pragma once

#include "collect/probe.hpp"

namespace gpuready {

// Which NUMA nodes and cores are near each accelerator, from hwloc 2: the system's, or else a copy beside the binary.
void collect_topology(const Request& request, Reporter& reporter);

}  // namespace gpuready
