#include "probes/slurm/model/measured_nodes.hpp"

#include "model/plugins.hpp"
#include "model/records.hpp"
#include "probes/slurm/model/hostlist.hpp"

namespace gpuready {

std::string kind_of(const NodeGroup& group) {
  const auto gres_text = [](const Gres& gres) { return formatted("{}:{}:{}", gres.name, gres.type, gres.count); };
  // Like nodes differ by a few megabytes.
  return formatted("{}|{}|{}|{}|{}", group.partition, join(mapped(group.gres, gres_text), ","),
                   join(group.features, ","), group.cores, (group.memory_megabytes + 8192) / 16384);
}

MeasuredNodes::MeasuredNodes(const Case& seen) {
  if (!seen.profile || seen.profile->nodes.empty() || cluster_of(seen) == nullptr) return;
  for (const auto& group : cluster_of(seen)->groups) {
    const auto kind = kind_of(group);
    for (const auto& name : group.gres.empty() ? Strings{} : expand_hostlist(group.names)) {
      if (const auto found = seen.profile->nodes.find(name); found != seen.profile->nodes.end())
        by_kind_[kind].push_back(&found->second);
    }
  }
}

std::optional<Timestamp> MeasuredNodes::refine(const NodeGroup& group, std::vector<GpuKind>& models) const {
  const auto found = by_kind_.find(kind_of(group));
  if (found == by_kind_.end()) return std::nullopt;
  const bool has_several_types = std::ranges::count(group.gres, "gpu", &Gres::name) > 1;
  std::vector<GpuKind> measured;
  std::vector<const NodeRecord*> seen;
  auto oldest = found->second.front()->taken;
  for (const auto* node : found->second) {
    oldest = std::min(oldest, node->taken);
    const auto is_alike = [&](const NodeRecord* other) {
      return std::tie(node->gpus, node->drivers, node->cuda, node->machine, node->glibc) ==
             std::tie(other->gpus, other->drivers, other->cuda, other->machine, other->glibc);
    };
    if (std::ranges::any_of(seen, is_alike)) continue;
    seen.push_back(node);
    // gpuready could not run there, and only its CPU is known.
    for (auto& gpu : models) gpu.machine = node->machine;
    for (auto& gpu : gpus_of(*node)) {
      if (has_several_types && !contains(models, gpu.kind(), &GpuKind::kind)) continue;
      auto* same = find_by(measured, gpu.text(), &GpuKind::text);
      if (same == nullptr) same = &measured.emplace_back(gpu);
      // A job may land on any of them.
      if (std::tie(gpu.driver.release, gpu.driver.cuda) < std::tie(same->driver.release, same->driver.cuda))
        same->driver = gpu.driver;
      same->glibc = std::min(same->glibc, gpu.glibc);
    }
  }
  if (!measured.empty()) models = std::move(measured);
  return oldest;
}

}  // namespace gpuready
