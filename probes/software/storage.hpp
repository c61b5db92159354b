#pragma once

#include "collect/probe.hpp"

namespace gpuready {

// For environments that are shared, or the user's own. It is never cached: a disk fills without touching them.
std::vector<StorageFacts> read_storage(const SoftwareFacts& software, const Request& request);

}  // namespace gpuready
