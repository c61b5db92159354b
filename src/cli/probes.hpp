// The list of probes.
#pragma once

#include "cli/options.hpp"
#include "collect/probe.hpp"

namespace gpuready {

struct Wanted {
  bool devices = false;
  bool trials = false;
  bool software = false;
  bool topology = false;
};

// Looks at this machine. The host is always included.
Snapshot observe(const Options& options, Wanted wanted);

}  // namespace gpuready
