#include "probes/slurm/model/job_request.hpp"

#include <climits>
#include <utility>

#include "base/lists.hpp"
#include "probes/slurm/model/hostlist.hpp"
#include "script/sbatch_options.hpp"

namespace gpuready {
namespace {

// From [TYPE:]COUNT, or a type alone.
GpuRequest request_of(const Directive& directive, std::string_view kind, std::vector<std::string_view> parts) {
  const auto count = parts.empty() ? std::nullopt : parse_number(parts.back());
  if (count) parts.pop_back();
  Strings type;
  append(type, parts);
  return {&directive, std::string(kind), join(type, ":"), count.value_or(1)};
}

bool has_features(const NodeGroup& group, std::string_view constraint) {
  const auto has = [&](std::string_view feature) { return contains(group.features, feature); };
  // With brackets and counts each node needs only one of them. Parentheses are read as loosely.
  if (constraint.find_first_of("[(*!") != std::string_view::npos)
    return constraint.contains('!') || std::ranges::any_of(features_in(constraint), has);
  bool result = true;
  // Slurm reads & and | from left to right.
  for (const auto feature : features_in(constraint)) {
    const auto place = static_cast<std::size_t>(feature.data() - constraint.data());
    result = place > 0 && constraint[place - 1] == '|' ? result || has(feature) : result && has(feature);
  }
  return result;
}

bool is_listed(const NodeGroup& group, std::string_view nodelist) {
  // A range is judged by its first node, and a file of names not at all.
  return nodelist.empty() || nodelist.contains('/') ||
         std::ranges::any_of(split_outside_brackets(nodelist), [&](std::string_view item) {
           const auto range = after(item, "[");
           return hostlist_has(group.names, formatted("{}{}{}", before(item, "["),
                                                      range.substr(0, range.find_first_of(",-]")), after(item, "]")));
         });
}

int tasks_per_node(const Directives& job) {
  const int nodes = job.value("nodes").contains('-') ? 0 : job.number("nodes").value_or(0);
  const int tasks = job.number("ntasks").value_or(0);
  // Beside --ntasks, --ntasks-per-node is only the most.
  if (tasks > 0) return nodes > 0 ? 1 + ((tasks - 1) / nodes) : 1;
  return std::max(job.number("ntasks-per-node").value_or(1), 1);
}

}  // namespace

std::string GpuRequest::value_with(std::string_view new_type, int new_count) const {
  const auto stem = directive->option == "gres" ? kind + ":" : directive->option == "tres-per-task" ? "gres/gpu:" : "";
  const auto item = formatted("{}{}{}{}", stem, new_type, new_type.empty() ? "" : ":", new_count);
  Strings items;
  for (const auto old : words(directive->value, ",")) {
    if (!stem.empty() && !old.contains(kind)) items.emplace_back(old);
  }
  items.insert(items.begin(), item);
  return join(items, ",");
}

std::optional<GpuRequest> gpu_request(const Directives& job) {
  for (const auto* option : {"gres", "tres-per-task"}) {
    for (auto item : words(job.value(option), ",")) {
      item.remove_prefix(item.starts_with("gres/") || item.starts_with("gres:") ? 5 : 0);
      const auto parts = words(item, ":=");
      if (parts.empty() || !contains(std::array{"gpu", "shard", "mps"}, parts[0])) continue;
      if (auto request = request_of(*job[option], parts[0], {parts.begin() + 1, parts.end()}); request.count > 0)
        return request;
    }
  }
  for (const auto* option : {"gpus-per-node", "gpus", "gpus-per-task", "gpus-per-socket"}) {
    if (job[option] == nullptr) continue;
    if (auto request = request_of(*job[option], "gpu", words(before(job.value(option), ","), ":")); request.count > 0)
      return request;
  }
  return std::nullopt;
}

Header effective_header(std::string_view script, const Variables& variables) {
  auto header = read_header(script);
  for (const auto& [name, value] : variables.values) {
    if (!is_among(name, overriding_variables) || value.empty()) continue;
    auto option = name == "SBATCH_TIMELIMIT" ? "time" : lower(name.substr(7));
    std::ranges::replace(option, '_', '-');
    for (auto& part : header.parts) part.set(option, value);
  }
  return header;
}

int gpus_per_node(const Directives& job) {
  const auto request = gpu_request(job);
  if (!request) return 0;
  const int nodes = job.value("nodes").contains('-') ? 0 : job.number("nodes").value_or(0);
  if (request->is_total()) return nodes > 0 ? 1 + ((request->count - 1) / nodes) : 1;
  const int tasks = request->directive->option.ends_with("-per-task") ? tasks_per_node(job) : 1;
  return static_cast<int>(std::min<std::int64_t>(std::int64_t{request->count} * tasks, INT_MAX));
}

std::int64_t cores_per_node(const Directives& job) {
  if (job["overcommit"] != nullptr) return 1;
  return std::max(std::int64_t{job.number("cpus-per-task").value_or(1)} * tasks_per_node(job),
                  std::int64_t{job.number("cpus-per-gpu").value_or(0)} * gpus_per_node(job));
}

std::int64_t megabytes_per_node(const Directives& job) {
  const auto times = [&](const char* option, std::int64_t count) {
    return std::min<std::int64_t>(parse_megabytes(job.value(option)).value_or(0), INT_MAX) *
           std::min<std::int64_t>(count, INT_MAX);
  };
  return std::max(
      {times("mem", 1), times("mem-per-cpu", cores_per_node(job)), times("mem-per-gpu", gpus_per_node(job))});
}

int count_gpus(const NodeGroup& group, std::string_view kind, std::string_view type) {
  int count = 0;
  for (const auto& gres : group.gres)
    count += gres.name == kind && (type.empty() || gres.type == type) ? gres.count : 0;
  return count;
}

bool is_in_service(const NodeGroup& group) {
  return std::ranges::none_of(std::array{"down", "drain", "fail", "inval", "future"},
                              [&](const char* state) { return group.state.starts_with(state); });
}

std::vector<std::string_view> features_in(std::string_view constraint) {
  return mapped(words(constraint, "&|,[]()!"), [](std::string_view feature) { return before(feature, "*"); });
}

Match match_nodes(const Cluster& cluster, const Directives& job) {
  auto partitions = words(job.value("partition"), ",");
  // A reservation, too, can bring its own partition.
  const bool is_routed = partitions.empty() && (cluster.rewrites_jobs || job["reservation"] != nullptr ||
                                                !contains(cluster.partitions, true, &Partition::is_default));
  if (const auto* usual = find_by(cluster.partitions, true, &Partition::is_default);
      usual != nullptr && partitions.empty())
    partitions.emplace_back(usual->name);
  const auto gpus = gpu_request(job);
  const std::array<std::int64_t, 3> needs{gpus_per_node(job), cores_per_node(job), megabytes_per_node(job)};
  const auto meets = [&](Demand demand, const NodeGroup& group) {
    switch (demand) {
      case Demand::partition:
        return is_routed || contains(partitions, group.partition);
      case Demand::nodelist:
        return is_listed(group, job.value("nodelist"));
      case Demand::constraint:
        return has_features(group, job.value("constraint"));
      case Demand::gpu:
        return !gpus || count_gpus(group, gpus->kind) > 0;
      case Demand::type:
        return !gpus || count_gpus(group, gpus->kind, gpus->type) > 0;
      case Demand::gpu_count:
        return !gpus || count_gpus(group, gpus->kind, gpus->type) >= needs[0];
      case Demand::cores:
        return group.cores >= needs[1];
      // Where memory is not configured, each node has 1 MB.
      default:
        return group.memory_megabytes <= 1 || group.memory_megabytes >= needs[2];
    }
  };
  Match match{.groups = mapped(cluster.groups, [](const NodeGroup& group) { return &group; })};
  const auto is_known = [&](std::string_view name) { return contains(cluster.partitions, name, &Partition::name); };
  for (match.unmet = Demand::partition; match.unmet != Demand::none;
       match.unmet = static_cast<Demand>(std::to_underlying(match.unmet) + 1)) {
    auto left = filtered(match.groups, [&](const NodeGroup* group) { return meets(match.unmet, *group); });
    if (left.empty() || !std::ranges::all_of(partitions, is_known)) break;
    match.groups = std::move(left);
  }
  return match;
}

}  // namespace gpuready
