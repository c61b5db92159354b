#include "probes/slurm/profile.hpp"

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "base/storage.hpp"
#include "facts/documents.hpp"

namespace gpuready {
namespace {

// An older driver than the node now has would raise a false alarm, and then no job would run to correct it.
constexpr std::int64_t longest_life_seconds = 180 * seconds_per_day;

std::pair<std::string, std::string> state_place(const Variables& variables, std::string_view name) {
  const std::string chosen(variables["XDG_STATE_HOME"]);
  if (chosen.starts_with('/'))
    return {parent_of(tidy_path(chosen)), formatted("{}/gpuready/{}", name_of(tidy_path(chosen)), name)};
  return {std::string(variables["HOME"]), formatted(".local/state/gpuready/{}", name)};
}

int gpu_count(const NodeRecord& node) {
  int count = 0;
  for (const auto& gpu : node.gpus) count += gpu.count;
  return count;
}

}  // namespace

std::string state_folder(const Variables& variables, std::string_view name) {
  const auto [base, relative] = state_place(variables, name);
  return base.starts_with('/') && make_folders(base, relative) ? path_in(base, relative) : "";
}

Profile read_profile(const Request& request, const std::string& cluster) {
  Files files;
  const auto [base, relative] = state_place(request.variables, "nodes");
  auto paths = base.starts_with('/') ? files.glob(path_in(base, relative), "*.json") : Strings{};
  const auto usual = request.system_path("/etc/gpuready/profile.json");
  if (!request.profile.empty() || files.exists(usual))
    paths.push_back(request.profile.empty() ? usual : request.profile);
  std::vector<std::expected<std::vector<NodeRecord>, std::string>> contents(paths.size());
  in_parallel(paths.size(), [&](std::size_t index) { contents[index] = read_nodes(paths[index]); });
  Profile profile;
  const auto oldest = Timestamp::now().seconds - longest_life_seconds;
  for (std::size_t index = 0; index < paths.size(); ++index) {
    if (!contents[index]) profile.unreadable.push_back({.path = paths[index], .reason = contents[index].error()});
    for (auto& node : std::move(contents[index]).value_or(std::vector<NodeRecord>{})) {
      // Clusters that share a home often share node names too.
      if (node.taken.seconds < oldest ||
          (!cluster.empty() && !node.cluster.empty() && lower(node.cluster) != lower(cluster)))
        continue;
      auto& known = profile.nodes[node.name];
      if (node.taken > known.taken) known = std::move(node);
    }
  }
  return profile;
}

std::expected<void, std::string> remember_node(NodeRecord node, const Variables& variables, bool is_whole) {
  const auto folder = state_folder(variables, "nodes");
  if (folder.empty()) return std::unexpected("~/.local/state/gpuready cannot be made");
  auto name = formatted("{}@{}.json", node.name, node.cluster);
  std::ranges::replace(name, '/', '_');
  const auto path = path_in(folder, name);
  const auto earlier = read_nodes(path);
  if (!earlier && earlier.error().starts_with("has format")) return std::unexpected(path + " " + earlier.error());
  if (earlier && earlier->size() == 1 && !is_whole) {
    auto old = earlier->front();
    const auto is_known = [&](const RecordedGpu& gpu) { return contains(old.gpus, gpu.name, &RecordedGpu::name); };
    if (gpu_count(node) < gpu_count(old) && std::ranges::all_of(node.gpus, is_known)) node.gpus = old.gpus;
    const bool is_fresh = std::exchange(old.taken, node.taken).seconds + seconds_per_day > node.taken.seconds;
    if (is_fresh && profile_json({old}) == profile_json({node})) return {};
  }
  const auto written = replace_file(path, profile_json({node}));
  return written ? written : std::unexpected(path + " " + written.error());
}

}  // namespace gpuready
