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
  bool cluster = false;
};

// Looks at this machine. The host is always included.
Snapshot observe(const Options& options, Wanted wanted);

// Follows request.script, and then reads the software that it starts. Slurm is not asked again after an earlier script.
Snapshot observe_script(const Options& options, Request request, const Snapshot* earlier = nullptr);

}  // namespace gpuready
