#include "cli/probes.hpp"

#include <utility>

#include "base/lists.hpp"
#include "cli/console.hpp"
#include "model/devices.hpp"
#include "probes/cuda/probe.hpp"
#include "probes/gaudi/probe.hpp"
#include "probes/host/probe.hpp"
#include "probes/level_zero/probe.hpp"
#include "probes/rocm/probe.hpp"
#include "probes/slurm/probe.hpp"
#include "probes/software/probe.hpp"
#include "probes/software/script/probe.hpp"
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

std::chrono::milliseconds deadline_of(const Options& options, std::chrono::seconds usual = std::chrono::seconds(60)) {
  return options.timeout.count() > 0 ? options.timeout : usual;
}

Probe slurm_probe(const Options& options) {
  return {"slurm", collect_cluster, has_slurm, deadline_of(options, std::chrono::seconds(5))};
}

}  // namespace

Snapshot observe_script(const Options& options, Request request, const Snapshot* earlier) {
  request.wants_limits = true;
  Snapshot snapshot{.context = {.variables = request.variables}};
  std::vector<Probe> probes{{"script", collect_script}, {"host", collect_host}};
  if (earlier == nullptr) probes.push_back(slurm_probe(options));
  if (earlier != nullptr) snapshot.cluster = earlier->cluster;
  gather(probes, request, deadline_of(options), snapshot);
  if (!snapshot.script) snapshot.script = {.path = request.script, .unreadable = "could not be read in time"};
  // The masks and toolkit of this shell say nothing of the job's.
  snapshot.context.toolkit.reset();
  snapshot.context.dead_roots.reset();
  snapshot.context.modules = snapshot.script->modules;
  for (const auto& launch : std::vector(snapshot.script->launches)) {
    auto known = std::exchange(snapshot.software, std::nullopt);
    std::tie(request.targets, request.variables) = std::tie(launch.targets, launch.variables);
    gather(std::array{Probe{"software", collect_software}}, request, deadline_of(options), snapshot);
    snapshot.context.variables = launch.variables;
    if (!snapshot.software) snapshot.software = std::exchange(known, std::nullopt);
    if (!snapshot.software || !known) continue;
    append(snapshot.software->targets, known->targets);
    append(snapshot.software->bad_inputs, known->bad_inputs);
  }
  return snapshot;
}

Snapshot observe(const Options& options, Wanted wanted) {
  auto request = request_for(options);
  request.wants_trials = wanted.trials;
  const auto deadline = deadline_of(options);
  std::vector<Probe> probes;
  if (wanted.software) probes.push_back({"software", collect_software});
  request.wants_limits = !options.question.partitions.empty();
  if (wanted.cluster) probes.push_back(slurm_probe(options));
  if (wanted.topology) probes.push_back({"topology", collect_topology});
  probes.push_back({"host", collect_host});
  if (wanted.devices) append(probes, device_probes);
  Snapshot snapshot{.context = {.variables = request.variables}};
  gather(probes, request, deadline, snapshot);
  if (!wanted.trials) return snapshot;
  if (prepare_gaudi_trials(snapshot, options, request)) {
    gather(std::array{Probe{"gaudi", collect_gaudi_trials}}, request, deadline, snapshot);
  } else if (snapshot.trials.empty() && snapshot.interruptions.size() == snapshot.interruptions.count("slurm")) {
    gather(std::array{Probe{"cpu", collect_cpu_trial}}, request, deadline, snapshot);
  }
  return snapshot;
}

}  // namespace gpuready
