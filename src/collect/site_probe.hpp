#pragma once

#include "collect/probe.hpp"

namespace gpuready {

// A site's own program, under the protocol of docs/admins.md.
Probe site_probe(const std::string& name, const Strings& command);

}  // namespace gpuready
