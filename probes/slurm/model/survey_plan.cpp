#include "probes/slurm/model/survey_plan.hpp"

#include "base/lists.hpp"
#include "probes/slurm/model/hostlist.hpp"
#include "probes/slurm/model/job_request.hpp"
#include "probes/slurm/model/measured_nodes.hpp"

namespace gpuready {
namespace {

bool takes_jobs(const NodeGroup& group) {
  return is_in_service(group) && !group.state.ends_with('*') && !group.state.starts_with("unk");
}

// One of each type starts soonest. All of them are asked for where that costs no wait, or every GPU is to be proved.
std::string gres_for(const NodeGroup& group, bool visits_all) {
  Strings requests;
  for (const auto& gres : group.gres) {
    if (gres.name == "gpu")
      requests.push_back(formatted("gpu:{}{}", gres.type.empty() ? "" : gres.type + ":",
                                   visits_all || group.state == "idle" ? gres.count : 1));
  }
  return join(requests, ",");
}

}  // namespace

std::vector<Visit> plan_survey(const Cluster& cluster, const Strings& partitions, bool visits_all) {
  auto groups = filtered(cluster.groups, [&](const NodeGroup& group) {
    if (!partitions.empty()) return contains(partitions, group.partition);
    const auto* partition = find_by(cluster.partitions, group.partition, &Partition::name);
    return partition != nullptr && !partition->is_private;
  });
  const auto is_open = [&](const NodeGroup& group) {
    const auto* partition = find_by(cluster.partitions, group.partition, &Partition::name);
    return takes_jobs(group) && partition != nullptr && partition->state == "up";
  };
  std::ranges::stable_sort(groups, {}, [&](const NodeGroup& group) {
    return std::tuple(!is_open(group), group.state != "idle", !group.state.starts_with("mix"));
  });
  std::vector<Visit> visits;
  std::set<std::string> nodes;
  std::set<std::string> kinds;
  for (const auto& group : groups) {
    auto names = expand_hostlist(group.names);
    if (!visits_all) {
      const bool is_new = kinds.insert(kind_of(group)).second;
      if (!is_new || std::ranges::any_of(names, [&](const auto& name) { return nodes.contains(name); })) continue;
      names.resize(std::min<std::size_t>(names.size(), 1));
    }
    for (const auto& name : names) {
      if (!nodes.insert(name).second) continue;
      auto& visit =
          visits.emplace_back(Visit{.node = name, .partition = group.partition, .gres = gres_for(group, visits_all)});
      if (is_open(group)) continue;
      visit.state = VisitState::unavailable;
      visit.detail = takes_jobs(group) ? "its partition is not up" : "Slurm has it as " + group.state;
    }
  }
  std::ranges::sort(visits, {}, &Visit::node);
  return visits;
}

}  // namespace gpuready
