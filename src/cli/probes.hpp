// The list of probes, and the order in which they run.
#pragma once

#include "cli/options.hpp"
#include "collect/probe.hpp"
#include "shell/containers.hpp"

namespace gpuready {

struct Wanted {
  bool devices = false;
  bool trials = false;
  bool software = false;
  bool topology = false;
  bool cluster = false;
  bool site = false;
  // For `run`, whose ranks share the work.
  bool is_launch = false;
  GPUREADY_FIELDS(devices, trials, software, topology, cluster, site, is_launch)
};

// Looks at this machine. The host is always included.
Snapshot observe(const Options& options, Wanted wanted, Request request);

// The same, with the devices and the software seen from inside a container.
Snapshot observe_container(const Options& options, Wanted wanted, const Request& request, const ContainerCall& call);
// The part of that which runs inside.
ExitCode answer_from_container();

// Follows request.script, and then reads the software that it starts. Slurm is not asked again after an earlier script.
Snapshot observe_script(const Options& options, Request request, const Snapshot* earlier = nullptr);

Snapshot observe_cluster(const Options& options);

Probe device_probe(Vendor vendor);

// The verdict of `run`. What the files say would fail is first tried for real, which adds to the snapshot.
Report judge_and_rehearse(const Options& options, Wanted wanted, const Request& request, Snapshot& snapshot);

}  // namespace gpuready
