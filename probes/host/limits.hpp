#pragma once

#include "base/files.hpp"
#include "collect/probe.hpp"

namespace gpuready {

// The numbers of the cores in this process's affinity mask.
std::vector<int> allowed_cores();

// For one of the first lines of /proc/meminfo.
std::optional<std::uint64_t> meminfo_bytes(Files& files, const Request& request, std::string_view key);

Limits read_limits(Files& files, const Request& request, const HostFacts& host);

}  // namespace gpuready
