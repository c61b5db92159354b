#pragma once

#include "collect/probe.hpp"

namespace gpuready {

// What each TARGET holds and would load. With no TARGET, the active environment.
void collect_software(const Request& request, Reporter& reporter);

// As a probe, for request.command where there is one.
Probe software_probe(const Request& request);
// The device code in each path, and the libraries of each file.
void collect_inspection(const Request& request, Reporter& reporter);

}  // namespace gpuready
