// A job script, and the software that it starts.
#include "engine/gather.hpp"
#include "probes/software/probe.hpp"
#include "probes/software/script/probe.hpp"

namespace gpuready {
namespace {

// Completes "line N ...". Empty if its software was read.
std::string trouble_inside(const Launch& inside) {
  const auto error = inside.container.value_or(ContainerFacts{.error = "it did not answer"}).error;
  if (inside.has_bad_inputs()) return "starts a container whose software could not be read";
  if (!error.empty()) return "starts a container that was not checked: " + error;
  if (inside.command && !inside.command->doubt.empty())
    return "starts a container in which the command " + inside.command->doubt;
  return inside.targets().empty() ? "starts a container in which no GPU software was found" : "";
}

Launch read_launch(Order order, const SoftwareStart& start, ScriptFacts& script) {
  order.wanted = {.software = true};
  order.request.targets = start.targets;
  order.request.programs = start.programs;
  order.request.variables = start.variables;
  order.request.command.clear();
  order.request.is_shared.reset();
  Case seen{.launches = {{.line = start.line, .variables = start.variables, .modules = start.modules}}};
  auto& launch = seen.launch();
  if (start.container.empty()) {
    gather(order, {software_probe(order.request)}, order.deadline(), seen);
    return launch;
  }
  order.container = read_container_call(start.container).value();
  order.container->folder = start.folder;
  order.request.command = order.container->command;
  order.question.purpose = Purpose::check;
  const auto inside = observe_container(order).launch();
  if (const auto trouble = trouble_inside(inside); !trouble.empty()) {
    script.problems.push_back({.line = start.line, .what = trouble});
  } else {
    launch.software = inside.software;
    launch.variables = inside.variables;
  }
  return launch;
}

}  // namespace

std::vector<Launch> read_launches(const Order& order, ScriptFacts& script) {
  auto launches =
      mapped(script.launches, [&](const SoftwareStart& start) { return read_launch(order, start, script); });
  std::ranges::reverse(launches);
  return launches;
}

Case observe_script(Order order) {
  // It will run in a job of its own.
  order.request.job = {};
  order.wanted = {.cluster = order.earlier == nullptr};
  auto seen = empty_case(order);
  if (order.earlier != nullptr) seen.cluster = order.earlier->cluster;
  std::vector probes{script_probe()};
  append(probes, outer_probes(order));
  gather(order, probes, order.deadline(), seen);
  if (!seen.script) seen.script = {.path = order.request.script, .unreadable = "could not be read in time"};
  // This shell's say nothing of the job's.
  seen.node.dead_roots.reset();
  seen.launch().modules.reset();
  if (!seen.script->launches.empty()) seen.launches = read_launches(order, *seen.script);
  return seen;
}

}  // namespace gpuready
