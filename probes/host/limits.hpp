#pragma once

#include "base/files.hpp"
#include "collect/probe.hpp"

namespace gpuready {

// The numbers of the cores in this process's affinity mask.
std::vector<int> allowed_cores();

Limits read_limits(Files& files, const Request& request, const HostFacts& host);

}  // namespace gpuready
