#include "engine/gather.hpp"

#include "base/files.hpp"
#include "collect/site_probe.hpp"
#include "collect/variables.hpp"
#include "engine/ranks.hpp"
#include "facts/byte_codec.hpp"
#include "model/plugins.hpp"
#include "probes/host/probe.hpp"
#include "probes/topology/probe.hpp"

namespace gpuready {
namespace {

// What a probe's answer depends on, where ranks may differ.
std::string sharing_key(const Probe& probe, const Request& request) {
  if (probe.sharing == Sharing::never) return "";
  if (probe.sharing == Sharing::by_node) return "the node";
  auto variables = probe.sharing == Sharing::by_software ? software_variables(request.variables) : request.variables;
  std::erase_if(variables.values, [](const auto& pair) { return is_about_rank(pair.first); });
  auto key = Files().real_path(".");
  put_bytes(key, variables);
  return key + probe.subject;
}

}  // namespace

Case empty_case(const Order& order) {
  return {.question = order.question,
          .job = order.request.job,
          .launches = {{.variables = order.request.variables, .launcher = order.launcher}}};
}

void gather(const Order& order, const std::vector<Probe>& probes, std::chrono::milliseconds deadline, Case& seen) {
  if (const auto sharer = order.question.is_gate() ? this_rank(order.request.job, order.started) : std::nullopt) {
    const auto key_of = [&](const Probe& probe) { return sharing_key(probe, order.request); };
    return collect_once(probes, order.request, {.deadline = deadline}, *sharer, key_of, seen);
  }
  const auto show = [&](const std::string& text) {
    if (order.show_progress) order.show_progress(text);
  };
  const auto on_slow = [&](const std::vector<Step>& steps, std::chrono::milliseconds elapsed) {
    show(formatted("{:.1f} s, {}", std::chrono::duration<double>(elapsed).count(),
                   steps.empty() ? "waiting" : steps.front().call));
  };
  collect(probes, order.request, {.deadline = deadline, .on_slow = on_slow}, seen);
  show("");
}

std::vector<Probe> outer_probes(const Order& order) {
  std::vector<Probe> probes;
  for (const auto& scheduler : schedulers()) {
    if (!order.wanted.cluster || scheduler.probe == nullptr) continue;
    probes.emplace_back(scheduler.probe()).deadline = order.deadline(std::chrono::seconds(5));
  }
  if (order.wanted.topology)
    probes.push_back({.name = "topology", .collect = collect_topology, .sharing = Sharing::by_node});
  probes.push_back({.name = "host", .collect = collect_host, .sharing = Sharing::never});
  for (const auto& [name, command] : order.question.site.probes) {
    if (order.wanted.site) probes.emplace_back(site_probe(name, command)).deadline = order.deadline();
  }
  return probes;
}

}  // namespace gpuready
