#pragma once

#include "facts/cluster.hpp"
#include "facts/cuda.hpp"
#include "facts/gaudi.hpp"
#include "facts/health.hpp"
#include "facts/host.hpp"
#include "facts/launch.hpp"
#include "facts/level_zero.hpp"
#include "facts/record.hpp"
#include "facts/rocm.hpp"
#include "facts/script.hpp"
#include "facts/software.hpp"
#include "facts/storage.hpp"
#include "facts/timings.hpp"
#include "facts/topology.hpp"
#include "facts/trial.hpp"

namespace gpuready {

// Whose code a step runs. `user` is a library that the user's environment or variables supply.
GPUREADY_ENUM(Party, gpuready, loader, driver, user)

// A call that a worker had begun and not finished.
struct Step {
  std::string call;
  std::optional<int> device;
  Party party = Party::gpuready;
  GPUREADY_FIELDS(call, device, party)

  // In place of a device, for a call that is made beside those that have none.
  static constexpr int beside = -1;
};

GPUREADY_ENUM(Ending, timed_out, crashed, not_started)

// A probe that did not finish.
struct Interruption {
  std::string probe;
  Ending ending = Ending::timed_out;
  // "60 s", "signal 11 (Segmentation fault)", "exit status 1".
  std::string detail;
  std::vector<Step> steps;
  // The end of what it printed.
  std::string output;
  GPUREADY_FIELDS(probe, ending, detail, steps, output)
};

struct Profile {
  // By name.
  std::map<std::string, NodeRecord> nodes;
  std::vector<BadPath> unreadable;
  GPUREADY_FIELDS(nodes, unreadable)
};

// All that the probes saw, by how long it stays true. Each probe fills its own parts and leaves the rest unset.
struct Snapshot {
  struct Node {
    std::optional<HostFacts> host;
    std::optional<CudaFacts> cuda;
    std::optional<LevelZeroFacts> level_zero;
    std::optional<GaudiFacts> gaudi;
    std::optional<RocmFacts> rocm;
    std::optional<Observed<Topology>> topology;
    std::optional<Observed<std::vector<GpuHealth>>> health;
    GPUREADY_FIELDS(host, cuda, level_zero, gaudi, rocm, topology, health)
  } node;
  struct Context {
    Variables variables;
    std::optional<Limits> limits;
    std::optional<std::vector<Module>> modules;
    std::optional<CudaToolkit> toolkit;
    // Variables that should name a folder, and do not.
    std::optional<Strings> dead_roots;
    std::optional<CommandFacts> command;
    std::optional<ContainerFacts> container;
    std::optional<std::vector<StorageFacts>> storage;
    GPUREADY_FIELDS(variables, limits, modules, toolkit, dead_roots, command, container, storage)
  } context;
  std::optional<SoftwareFacts> software;
  std::optional<Observed<Cluster>> cluster;
  std::optional<ScriptFacts> script;
  // By probe.
  std::map<std::string, std::vector<Trial>> trials;
  std::map<std::string, Interruption> interruptions;
  // Visible devices that are not the job's, and were not touched.
  std::map<std::string, std::vector<int>> withheld;
  std::map<std::string, FrameworkTrial> frameworks;
  std::map<std::string, Observed<std::vector<StatedFinding>>> site_probes;
  std::optional<Rehearsal> rehearsal;
  std::optional<Profile> profile;
  // Under "cpu" and "device".
  std::map<std::string, Timings> timings;
  GPUREADY_FIELDS(node, context, software, cluster, script, trials, interruptions, withheld, frameworks, site_probes,
                  rehearsal, profile, timings)
};

}  // namespace gpuready
