// All that is judged, as one value.
#pragma once

#include "facts/cluster.hpp"
#include "facts/interruption.hpp"
#include "facts/job.hpp"
#include "facts/launch.hpp"
#include "facts/question.hpp"
#include "facts/script.hpp"
#include "facts/timings.hpp"
#include "facts/topology.hpp"
#include "facts/tree.hpp"
#include "facts/trial.hpp"

namespace gpuready {

struct Profile {
  // By name.
  std::map<std::string, NodeRecord> nodes;
  std::vector<BadPath> unreadable;
  GPUREADY_FIELDS(nodes, unreadable)
};

// This machine. Each probe fills its own parts and leaves the rest unset.
struct Node {
  std::optional<HostFacts> host;
  std::optional<Limits> limits;
  std::optional<Observed<Topology>> topology;
  // Variables that should name a folder, and do not.
  std::optional<Strings> dead_roots;
  // What each vendor's probe saw, in types that only its own folder knows.
  std::map<std::string, Tree> facts;
  // The rest is by probe.
  std::map<std::string, std::vector<Trial>> trials;
  // Visible devices that are not the job's, and were not touched.
  std::map<std::string, std::vector<int>> withheld;
  std::map<std::string, Interruption> interruptions;
  std::map<std::string, Observed<std::vector<StatedFinding>>> site_probes;
  // Under "cpu" and "device".
  std::map<std::string, Timings> timings;
  GPUREADY_FIELDS(host, limits, topology, dead_roots, facts, trials, withheld, interruptions, site_probes, timings)

  template <class Facts>
  [[nodiscard]] std::optional<Facts> find() const {
    std::optional<Facts> own;
    if (const auto found = facts.find(Facts::name); found != facts.end()) take_tree(found->second, own);
    return own;
  }

  template <class Facts>
  void keep(const Facts& own) {
    facts[Facts::name] = to_tree(own);
  }

  [[nodiscard]] std::span<const PciAccelerator> bus() const {
    return host && host->accelerators ? std::span(*host->accelerators) : std::span<const PciAccelerator>{};
  }
};

// What a worker reports. It has looked at this node, for one launch.
struct Snapshot {
  Node node;
  Launch launch;
  std::optional<Observed<Cluster>> cluster;
  std::optional<ScriptFacts> script;
  std::optional<Profile> profile;
  GPUREADY_FIELDS(node, launch, cluster, script, profile)
};

struct Case {
  Question question;
  Job job;
  Node node;
  // There is always one.
  std::vector<Launch> launches{1};
  std::optional<Observed<Cluster>> cluster;
  std::optional<ScriptFacts> script;
  std::optional<Profile> profile;
  GPUREADY_FIELDS(question, job, node, launches, cluster, script, profile)

  // The one with whose variables the node is judged. Of a script it is the last.
  [[nodiscard]] const Launch& launch() const { return launches.front(); }
  [[nodiscard]] Launch& launch() { return launches.front(); }

  // Every TARGET of every launch.
  [[nodiscard]] std::vector<const Software*> software() const {
    std::vector<const Software*> all;
    for (const auto& one : launches) {
      for (const auto& software : one.targets()) all.push_back(&software);
    }
    return all;
  }

  template <class Test>
  [[nodiscard]] bool has_package(Test test) const {
    return std::ranges::any_of(software(),
                               [&](const Software* one) { return std::ranges::any_of(one->packages, test); });
  }
};

}  // namespace gpuready
