#pragma once

#include "collect/probe.hpp"

namespace gpuready {

// As collect_software, for what request.command starts. Where that cannot be told, no software is read.
void collect_command(const Request& request, Reporter& reporter);

}  // namespace gpuready
