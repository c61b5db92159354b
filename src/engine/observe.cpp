#include "base/paths.hpp"
#include "base/process.hpp"
#include "collect/variables.hpp"
#include "engine/gather.hpp"
#include "model/gpu_labels.hpp"
#include "model/plugins.hpp"
#include "model/records.hpp"
#include "model/vendor.hpp"
#include "probes/container/probe.hpp"
#include "probes/frameworks/probe.hpp"
#include "probes/host/probe.hpp"
#include "probes/slurm/profile.hpp"
#include "probes/software/probe.hpp"
#include "probes/software/script/probe.hpp"

namespace gpuready {
namespace {

// The interpreter of the first environment that has software for that vendor.
std::string python_for(const Order& order, const Case& seen, const Vendor& vendor) {
  Case found{.launches = {seen.launch()}};
  // A command such as `true` has no Python of its own.
  if (const auto& command = seen.launch().command; command && command->doubt.empty() && command->python.empty()) {
    auto active = order;
    active.request.command.clear();
    gather(active, {software_probe(active.request)}, order.deadline(), found);
  }
  const auto is_for_it = [&](const Package& package) { return package.runs_on(vendor.backend); };
  for (const auto* software : found.software()) {
    if (software->environment && std::ranges::any_of(software->packages, is_for_it))
      return software->environment->python;
  }
  return "";
}

// The user's Python is run only in a job, or when asked.
void prove_through_python(const Order& order, Case& seen) {
  for (const auto& vendor : vendors()) {
    if (vendor.python_probe == nullptr || !seen.node.facts.contains(vendor.name) ||
        !(order.wanted.frameworks || seen.job.exists()))
      continue;
    const auto python = python_for(order, seen, vendor);
    if (const auto probe = python.empty() ? std::nullopt : vendor.python_probe(seen, python))
      gather(order, {*probe}, order.deadline(), seen);
  }
}

bool has_run_in_trial(const Package& package, const Node& node) {
  return std::ranges::any_of(vendors(), [&](const Vendor& vendor) {
    return vendor.python_probe != nullptr && package.runs_on(vendor.backend) && node.trials.contains(vendor.name);
  });
}

// The program's, or else those of the GPU packages. A framework has a trial of its own.
Strings imports_to_try(const Software& software) {
  Strings imports = software.program.value_or(Program{}).sure;
  for (const auto& package : software.program ? std::span<const Package>{} : software.packages) {
    if (package.role == Role::extension && package.uses_accelerator() && name_of(package.location) == package.name)
      imports.push_back(package.name);
  }
  const auto is_tried = [&](const std::string& import) {
    return has_framework_trial(import) || import.starts_with("__future__");
  };
  return std::ranges::all_of(imports, is_tried) ? Strings{} : imports;
}

// One at a time, since a GPU in exclusive mode admits only one.
void run_frameworks(const Order& order, Case& seen) {
  const bool on_devices = order.request.may_compute() && seen.node.withheld.empty();
  const auto targets = seen.launch().software.value_or(SoftwareFacts{}).targets;
  for (const auto& software : targets) {
    const auto& environment = software.environment;
    if (!environment || environment->python.empty() || environment->broken_python ||
        environment->kind == EnvironmentKind::wheel)
      continue;
    if (const auto imports = imports_to_try(software); !imports.empty()) {
      const auto name = formatted("imports in {}", &software - targets.data());
      gather(order, {framework_probe(name, *environment, "", on_devices, imports)}, order.deadline(framework_deadline),
             seen);
    }
    for (const auto& package : software.packages) {
      if (package.role != Role::framework || !has_framework_trial(package.name) || has_run_in_trial(package, seen.node))
        continue;
      const auto name = formatted("{} in {}", package.name, &software - targets.data());
      gather(order, {framework_probe(name, *environment, package.name, on_devices)}, order.deadline(framework_deadline),
             seen);
    }
  }
}

Case observe_here(const Order& order) {
  const auto& wanted = order.wanted;
  std::vector<Probe> probes;
  if (wanted.software) probes.push_back(software_probe(order.request));
  append(probes, outer_probes(order));
  // They come last, so that looking for absent ones overlaps the other workers.
  if (wanted.devices) append(probes, mapped(vendors(), [](const Vendor& vendor) { return vendor.probe(); }));
  if (order.question.is_gate()) std::ranges::stable_partition(probes, &Probe::starts_first);
  auto seen = empty_case(order);
  gather(order, probes, order.deadline(), seen);

  const auto is_stuck = [&](const Vendor& vendor) { return seen.node.interruptions.contains(vendor.name); };
  if (wanted.trials && std::ranges::none_of(vendors(), is_stuck)) prove_through_python(order, seen);
  if (std::ranges::any_of(vendors(), is_stuck)) return seen;
  if (wanted.trials && !order.question.is_gate() && seen.node.trials.empty())
    gather(order, {{"cpu", collect_cpu_trial}}, order.deadline(), seen);
  if (wanted.frameworks) run_frameworks(order, seen);
  return seen;
}

}  // namespace

Case observe(Order order) {
  order.request.wants_trials = order.wanted.trials;
  order.request.wants_limits = !order.question.partitions.empty() || !order.request.script.empty();
  if (!order.request.script.empty()) return observe_script(std::move(order));
  return order.container ? observe_container(order) : observe_here(order);
}

Wanted wanted_for(const Question& question, const Job& job) {
  // A question about other GPUs leaves this machine's alone.
  const bool is_local = question.gpus.empty() && question.partitions.empty() && question.nodes.empty();
  const bool may_be_label = std::ranges::any_of(question.gpus, [&](const std::string& name) {
    return name != "none" && gpus_named(name, question.site).empty();
  });
  const bool is_placed = job.exists() && !job.lacks_gpus();
  return {.devices = is_local,
          .trials = is_local,
          .software = true,
          .topology = is_local && is_placed,
          .cluster = is_local ? !is_placed && question.require.empty() : !question.partitions.empty() || may_be_label,
          .site = true};
}

std::vector<Case> observe_targets(Order order) {
  auto& request = order.request;
  const auto images = filtered(request.targets, is_image);
  const auto scripts =
      filtered(request.targets, [&](const auto& target) { return !contains(images, target) && is_job_script(target); });
  const auto apart = std::erase_if(
      request.targets, [&](const auto& target) { return contains(scripts, target) || contains(images, target); });
  std::vector<Case> cases;
  if (apart == 0 || !request.targets.empty()) cases.push_back(observe(order));
  for (const auto& image : images) {
    order.container = call_for_image(image, request, order.wanted.devices);
    cases.push_back(observe(order));
  }
  for (const auto& script : scripts) {
    request.script = script;
    order.earlier = !cases.empty() && cases.back().script ? &cases.back() : nullptr;
    cases.push_back(observe(order));
  }
  return cases;
}

Case observe_cluster(Order order) {
  order.request.wants_limits = true;
  auto seen = empty_case(order);
  gather(order, {schedulers().front().probe()}, std::chrono::seconds(20), seen);
  return seen;
}

Case observe_files(const Order& order) {
  Case seen;
  gather(order, {{.name = "software", .collect = collect_inspection, .reads_launch = true}},
         order.deadline(std::chrono::minutes(10)), seen);
  return seen;
}

Case imagine_node(const Order& order, int cards, int tiles) {
  auto seen = empty_case(order);
  seen.node =
      find_by(vendors(), true, [](const Vendor& vendor) { return vendor.imagine != nullptr; })->imagine(cards, tiles);
  return seen;
}

Request request_from_here() {
  Request request{.root = variable("GPUREADY_SYSROOT"), .variables = allowed_variables()};
  request.job = job_of(request.variables);
  return request;
}

void refresh_profile(const Order& order, const Case& seen) {
  if (seen.job.node.empty() || !seen.node.limits || seen.node.limits->in_container || seen.launch().container) return;
  const auto node = node_record(seen);
  if (node.gpus.empty()) return;
  const auto store = [&](const Request& request, Reporter&) {
    static_cast<void>(remember_node(node, request.variables, false));
  };
  Case nothing;
  collect(std::array{Probe{"profile", store}}, order.request, {.deadline = std::chrono::seconds(1)}, nothing);
}

void note_whole_nodes(const SiteSettings& site) {
  const auto job = job_of(allowed_variables());
  if (!job.lacks_gpus()) return;
  const auto counts_no_gpus = scheduler_named(job.scheduler).counts_no_gpus;
  if (site.request_style == RequestStyle::constraint || (counts_no_gpus != nullptr && counts_no_gpus()))
    setenv(whole_nodes_variable, "1", 0);
}

}  // namespace gpuready
