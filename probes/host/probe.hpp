#pragma once

#include "collect/probe.hpp"

namespace gpuready {

// The system, this process's limits, the loaded modules and the accelerators on the PCI bus.
void collect_host(const Request& request, Reporter& reporter);

// The matmul on every core that this process may use.
void collect_cpu_trial(const Request& request, Reporter& reporter);

// For request.bench, with the best BLAS that there is.
void collect_cpu_timings(const Request& request, Reporter& reporter);

}  // namespace gpuready
