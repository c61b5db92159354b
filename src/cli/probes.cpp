#include "cli/probes.hpp"

#include <iostream>
#include <utility>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "cli/console.hpp"
#include "cli/ranks.hpp"
#include "collect/sharing.hpp"
#include "collect/site_probe.hpp"
#include "collect/variables.hpp"
#include "facts/allocation.hpp"
#include "facts/byte_codec.hpp"
#include "facts/codec.hpp"
#include "model/devices.hpp"
#include "probes/container/probe.hpp"
#include "probes/cuda/probe.hpp"
#include "probes/frameworks/probe.hpp"
#include "probes/frameworks/rehearsal.hpp"
#include "probes/gaudi/probe.hpp"
#include "probes/host/probe.hpp"
#include "probes/level_zero/probe.hpp"
#include "probes/rocm/probe.hpp"
#include "probes/slurm/probe.hpp"
#include "probes/software/gate.hpp"
#include "probes/software/probe.hpp"
#include "probes/software/script/probe.hpp"
#include "probes/topology/probe.hpp"

namespace gpuready {
namespace {

constexpr std::chrono::seconds framework_deadline(180);

// A vendor is one more line here. They come last, so that looking for absent ones overlaps the other workers.
std::vector<Probe> device_probes() {
  return {
      {"cuda", collect_cuda},
      {"level_zero", collect_level_zero, has_level_zero},
      {"rocm", collect_rocm, has_rocm},
      {"gaudi", collect_gaudi, has_gaudi},
  };
}

// Gaudi computes only through the environment's Python, which is run only in a job or when asked.
bool prepare_gaudi_trials(const Snapshot& snapshot, const Options& options, Request& request) {
  if (!snapshot.node.gaudi || !(options.deep || in_job(request.variables))) return false;
  Snapshot found{.software = snapshot.software};
  // A command such as `true` has no Python of its own.
  if (const auto& command = snapshot.context.command; command && command->doubt.empty() && command->python.empty())
    gather(std::array{Probe{"software", collect_software}}, request, options.deadline(), found);
  if (!found.software) return false;
  for (const auto& software : found.software->targets) {
    const auto has_bridge = [](const Package& package) { return package.runs_on(Backend::hpu); };
    if (request.python.empty() && software.environment && std::ranges::any_of(software.packages, has_bridge))
      request.python = software.environment->python;
  }
  request.gaudi_cards = granted_gaudi_cards(*snapshot.node.gaudi, request.variables);
  return !request.python.empty() && !request.gaudi_cards.empty();
}

Probe slurm_probe(const Options& options) {
  return {"slurm", collect_cluster, has_slurm, options.deadline(std::chrono::seconds(5)), true};
}

// What a probe's answer depends on, where ranks may differ.
SharedWork shared_work(const Probe& probe, const Request& request, const Snapshot& snapshot) {
  if (probe.name == "host") return {};
  if (probe.name == "topology" || probe.name.starts_with("site:")) return {.key = "the node"};
  const bool reads_software = probe.name == "software" || probe.name == "rehearsal";
  auto variables = reads_software ? software_variables(request.variables) : request.variables;
  std::erase_if(variables.values, [](const auto& pair) {
    return pair.first.contains("RANK") || pair.first == "SLURM_PROCID" || pair.first == "SLURM_LOCALID";
  });
  auto key = request.python + request.launcher_doubt + Files().real_path(".");
  put_bytes(key, variables);
  if (probe.name == "software" || probe.name == "container") put_bytes(key, request.command);
  if (probe.name == "rehearsal") {
    key += encode({.context = {.command = snapshot.context.command}, .software = snapshot.software});
    for (const auto& device : visible_devices(snapshot)) key += device.name;
  }
  return {.key = key, .is_costly = probe.name != "software"};
}

void gather_for(const Options& options, Wanted wanted, std::span<const Probe> probes, const Request& request,
                std::chrono::milliseconds deadline, Snapshot& snapshot) {
  const auto sharer = wanted.is_launch ? this_rank(options) : std::nullopt;
  if (!sharer) return gather(probes, request, deadline, snapshot);
  collect_once(
      probes, request, {.deadline = deadline}, *sharer,
      [&](const Probe& probe) { return shared_work(probe, request, snapshot); }, snapshot);
}

// Those that say the same inside a container as outside.
void add_outer_probes(const Options& options, Wanted wanted, std::vector<Probe>& probes) {
  if (wanted.cluster) probes.push_back(slurm_probe(options));
  if (wanted.topology) probes.push_back({"topology", collect_topology});
  probes.push_back({"host", collect_host});
  if (!wanted.site) return;
  for (const auto& [name, command] : options.question.site.probes) {
    probes.push_back(site_probe(name, command));
    probes.back().deadline = options.deadline();
  }
}

// One at a time, since a GPU in exclusive mode admits only one.
void run_frameworks(const Options& options, Wanted wanted, Request request, Snapshot& snapshot) {
  const bool on_devices = wanted.trials && request.may_compute() && snapshot.withheld.empty();
  const auto targets = snapshot.software.value_or(SoftwareFacts{}).targets;
  for (const auto& software : targets) {
    const auto& environment = software.environment;
    if (!environment || environment->python.empty() || environment->broken_python ||
        environment->kind == EnvironmentKind::wheel)
      continue;
    request.python = environment->python;
    for (const auto& package : software.packages) {
      const bool has_run = package.runs_on(Backend::hpu) && snapshot.trials.contains("gaudi");
      if (package.role != Role::framework || !has_framework_trial(package.name) || has_run) continue;
      const auto name = formatted("{} in {}", package.name, &software - targets.data());
      gather_for(options, wanted, std::array{framework_probe(name, *environment, package.name, on_devices)}, request,
                 options.deadline(framework_deadline), snapshot);
    }
  }
}

// What the binary inside a container is to do.
struct Orders {
  Wanted wanted;
  Strings command;
  Variables job;
  std::int64_t timeout_milliseconds = 0;
  bool deep = false;
  // For `run`.
  bool rehearses = false;
  Strings gpus;
  GPUREADY_FIELDS(wanted, command, job, timeout_milliseconds, deep, rehearses, gpus)
};

// What keeps it from being read is told of the script's line.
void add_contained_software(Options options, Request request, const SoftwareStart& launch, Snapshot& snapshot) {
  auto call = read_container_call(launch.container).value();
  call.folder = launch.folder;
  request.command = call.command;
  options.deep = false;
  auto inside = observe_container(options, {.software = true}, request, call);
  const auto error = inside.context.container.value_or(ContainerFacts{.error = "it did not answer"}).error;
  const auto doubt = inside.context.command.value_or(CommandFacts{}).doubt;
  const auto found = inside.software.value_or(SoftwareFacts{});
  const auto what = !found.bad_inputs.empty() ? "starts a container whose software could not be read"
                    : !error.empty()          ? "starts a container that was not checked: " + error
                    : !doubt.empty()          ? "starts a container in which the command " + doubt
                    : found.targets.empty()   ? "starts a container in which no GPU software was found"
                                              : "";
  if (!what.empty()) return snapshot.script->problems.push_back({.line = launch.line, .what = what});
  snapshot.software = found;
  snapshot.context.variables = inside.context.variables;
}

// Each launch is read with its own variables. The snapshot's context is the last one's.
void add_launch_software(const Options& options, Request request, const SoftwareStart& launch, Snapshot& snapshot) {
  auto known = std::exchange(snapshot.software, std::nullopt);
  for (auto& software : known ? std::span(known->targets) : std::span<Software>{}) {
    if (!software.setting) software.setting = {snapshot.context.variables, *snapshot.context.modules};
  }
  request.targets = launch.targets;
  snapshot.context.variables = request.variables = launch.variables;
  snapshot.context.modules = launch.modules;
  if (launch.container.empty()) {
    gather(std::array{Probe{"software", collect_software}}, request, options.deadline(), snapshot);
  } else {
    add_contained_software(options, request, launch, snapshot);
  }
  // Another launch's facts must not hide that these are missing.
  if (auto stopped = snapshot.interruptions.extract("software"); stopped && !snapshot.software)
    snapshot.interruptions[formatted("software of line {}", launch.line)] = std::move(stopped.mapped());
  add_software(snapshot.software, known);
}

}  // namespace

Snapshot observe_script(const Options& options, Request request, const Snapshot* earlier) {
  request.wants_limits = true;
  Snapshot snapshot{.context = {.variables = request.variables}};
  std::vector<Probe> probes{{.name = "script", .collect = collect_script, .starts_programs = true},
                            {"host", collect_host}};
  if (earlier == nullptr) probes.push_back(slurm_probe(options));
  if (earlier != nullptr) snapshot.cluster = earlier->cluster;
  gather(probes, request, options.deadline(), snapshot);
  if (!snapshot.script) snapshot.script = {.path = request.script, .unreadable = "could not be read in time"};
  // The masks and toolkit of this shell say nothing of the job's.
  snapshot.context.toolkit.reset();
  snapshot.context.dead_roots.reset();
  snapshot.context.modules.emplace();
  for (const auto& launch : std::vector(snapshot.script->launches))
    add_launch_software(options, request, launch, snapshot);

  return snapshot;
}

Snapshot observe(const Options& options, Wanted wanted, Request request) {
  request.wants_trials = wanted.trials;
  request.wants_limits = !options.question.partitions.empty();
  const auto deadline = options.deadline();
  std::vector<Probe> probes;
  if (wanted.software) probes.push_back({"software", request.command.empty() ? collect_software : collect_command});
  add_outer_probes(options, wanted, probes);
  if (wanted.devices) append(probes, device_probes());
  // A driver's start-up is the longest wait, so it begins first.
  std::ranges::stable_partition(probes, [&](const Probe& probe) { return wanted.is_launch && probe.name == "cuda"; });
  Snapshot snapshot{.context = {.variables = request.variables}};
  gather_for(options, wanted, probes, request, deadline, snapshot);
  const auto is_stuck = [&](const Probe& probe) { return snapshot.interruptions.contains(probe.name); };
  if (std::ranges::any_of(device_probes(), is_stuck)) return snapshot;
  if (wanted.trials && prepare_gaudi_trials(snapshot, options, request)) {
    gather_for(options, wanted,
               std::array{Probe{.name = "gaudi", .collect = collect_gaudi_trials, .starts_programs = true}}, request,
               deadline, snapshot);
  } else if (wanted.trials && !wanted.is_launch && snapshot.trials.empty()) {
    gather(std::array{Probe{"cpu", collect_cpu_trial}}, request, deadline, snapshot);
  }
  if (options.deep) run_frameworks(options, wanted, request, snapshot);
  return snapshot;
}

Snapshot observe_container(const Options& options, Wanted wanted, const Request& request, const ContainerCall& call) {
  Orders orders{.wanted = {.devices = wanted.devices, .trials = wanted.trials, .software = true},
                .command = request.command,
                .job = request.variables,
                .timeout_milliseconds = options.timeout.count(),
                .deep = options.deep,
                .rehearses = wanted.is_launch && !request.command.empty(),
                .gpus = options.question.gpus};
  std::erase_if(orders.job.values, [](const auto& pair) {
    return !is_about_job(pair.first) || pair.first.ends_with("LOCALID") || pair.first.ends_with("PROCID");
  });
  std::string bytes;
  put_bytes(bytes, orders);
  std::vector<Probe> probes{container_probe(call, bytes)};
  add_outer_probes(options, wanted, probes);
  Snapshot snapshot{.context = {.variables = request.variables}};
  // The deadlines inside come first, and say more.
  const auto deadline = (2 * options.deadline()) + std::chrono::seconds(5) +
                        (((options.deep ? 4 : 0) + (orders.rehearses ? 1 : 0)) * options.deadline(framework_deadline));
  gather_for(options, wanted, probes, request, deadline, snapshot);
  if (!snapshot.context.container || !snapshot.context.container->error.empty()) return snapshot;
  auto& variables = snapshot.context.variables.values;
  auto inside = std::move(snapshot.context.container->variables.values);
  std::erase_if(variables, [](const auto& pair) { return !is_about_job(pair.first) && !pair.first.contains("RANK"); });
  variables.merge(inside);
  return snapshot;
}

ExitCode answer_from_container() {
  const std::string bytes(std::istreambuf_iterator<char>(std::cin), {});
  std::string_view rest = bytes;
  const auto orders = take_bytes<Orders>(rest);
  // Two images have the same paths, which is all that the cache goes by.
  const Options options{.question = {.gpus = orders.gpus, .command = orders.command},
                        .timeout = std::chrono::milliseconds(orders.timeout_milliseconds),
                        .deep = orders.deep,
                        .use_cache = false};
  auto request = request_for(options);
  request.command = orders.command;
  // --cleanenv drops what Slurm has said of the grant.
  for (const auto& [name, value] : orders.job.values) request.variables.values[name] = value;
  auto snapshot = observe(options, orders.wanted, request);
  if (orders.rehearses) judge_and_rehearse(options, orders.wanted, request, snapshot);
  return print(std::string(inside_marker) + encode(snapshot));
}

Snapshot observe_cluster(const Options& options) {
  auto request = request_for(options);
  request.wants_limits = true;
  auto probe = slurm_probe(options);
  probe.deadline = std::chrono::seconds(20);
  Snapshot snapshot{.context = {.variables = request.variables}};
  gather({&probe, 1}, request, probe.deadline, snapshot);
  return snapshot;
}

Probe device_probe(Vendor vendor) {
  const auto all = device_probes();
  return *find_by(all, names_of(vendor).probe, &Probe::name);
}

Report judge_and_rehearse(const Options& options, Wanted wanted, const Request& request, Snapshot& snapshot) {
  auto report = judge(snapshot, options.question);
  // In a container it was the inner gpuready's to rehearse.
  if (!report.wanted_rehearsal || snapshot.context.container) return report;
  gather_for(options, wanted, std::array{rehearsal_probe(*snapshot.context.command, *report.wanted_rehearsal)}, request,
             options.deadline(framework_deadline), snapshot);
  return judge(snapshot, options.question);
}

}  // namespace gpuready
