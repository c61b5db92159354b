#include "cli/probes.hpp"

#include "base/lists.hpp"
#include "cli/console.hpp"
#include "model/devices.hpp"
#include "probes/cuda/probe.hpp"
#include "probes/gaudi/probe.hpp"
#include "probes/host/probe.hpp"
#include "probes/level_zero/probe.hpp"
#include "probes/rocm/probe.hpp"
#include "probes/software/probe.hpp"
#include "probes/topology/probe.hpp"

namespace gpuready {
namespace {

// A vendor is one more line here. They come last, so that looking for absent ones overlaps the other workers.
constexpr std::array device_probes{
    Probe{"cuda", collect_cuda},
    Probe{"level_zero", collect_level_zero, has_level_zero},
    Probe{"rocm", collect_rocm, has_rocm},
    Probe{"gaudi", collect_gaudi, has_gaudi},
};

// Gaudi computes only through the environment's Python, which is run only in a job or when asked.
bool prepare_gaudi_trials(const Snapshot& snapshot, const Options& options, Request& request) {
  if (!snapshot.node.gaudi || !snapshot.software || !(options.deep || in_job(request.variables))) return false;
  for (const auto& software : snapshot.software->targets) {
    const auto has_bridge = [](const Package& package) { return package.runs_on(Backend::hpu); };
    if (request.python.empty() && software.environment && std::ranges::any_of(software.packages, has_bridge))
      request.python = software.environment->python;
  }
  request.gaudi_cards = granted_gaudi_cards(*snapshot.node.gaudi, request.variables);
  return !request.python.empty() && !request.gaudi_cards.empty();
}

}  // namespace

Snapshot observe(const Options& options, Wanted wanted) {
  using namespace std::chrono_literals;
  auto request = request_for(options);
  request.wants_trials = wanted.trials;
  const auto deadline = options.timeout > 0ms ? options.timeout : 60s;
  std::vector<Probe> probes;
  if (wanted.software) probes.push_back({"software", collect_software});
  if (wanted.topology) probes.push_back({"topology", collect_topology});
  probes.push_back({"host", collect_host});
  if (wanted.devices) append(probes, device_probes);
  Snapshot snapshot{.context = {.variables = request.variables}};
  gather(probes, request, deadline, snapshot);
  if (!wanted.trials) return snapshot;
  if (prepare_gaudi_trials(snapshot, options, request)) {
    gather(std::array{Probe{"gaudi", collect_gaudi_trials}}, request, deadline, snapshot);
  } else if (snapshot.trials.empty() && snapshot.interruptions.empty()) {
    gather(std::array{Probe{"cpu", collect_cpu_trial}}, request, deadline, snapshot);
  }
  return snapshot;
}

}  // namespace gpuready
