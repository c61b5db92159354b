#include "probes/slurm/probe.hpp"

#include <grp.h>

#include <cstdlib>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/process.hpp"
#include "probes/slurm/clients.hpp"
#include "probes/slurm/model/hostlist.hpp"
#include "probes/slurm/profile.hpp"
#include "script/sbatch_options.hpp"

namespace gpuready {
namespace {

// Each letter means the same from 20.11 on. With -N, or as JSON, a large cluster takes ten to a hundred times as long.
constexpr const char* sinfo_format = "%P|%a|%l|%D|%T|%c|%m|%G|%N|%f";

Strings list_in(std::string_view text) {
  Strings items;
  if (text != "(null)" && text != "ALL") append(items, words(text, ","));
  return items;
}

std::vector<Gres> read_gres(std::string_view text) {
  std::vector<Gres> all;
  for (const auto item : split_outside_brackets(text)) {
    auto parts = split(before(item, "("), ':');
    if (parts.empty() || (parts[0] != "gpu" && parts[0] != "shard" && parts[0] != "mps")) continue;
    std::erase(parts, "no_consume");
    const auto count = parse_number(parts.back());
    if (count) parts.pop_back();
    if (count != 0)
      all.push_back({std::string(parts[0]), std::string(parts.size() > 1 ? parts[1] : ""), count.value_or(1)});
  }
  return all;
}

bool is_in_group(const std::string& name) {
  const auto* group = getgrnam(name.c_str());
  return group != nullptr && (group->gr_gid == getegid() || group_member(group->gr_gid) != 0);
}

void add_limits(std::string_view listing, Cluster& cluster) {
  for (const auto line : words(listing, "\n")) {
    std::map<std::string_view, std::string_view> settings;
    for (const auto word : words(line)) settings[before(word, "=")] = after(word, "=");
    auto* partition = find_by(cluster.partitions, settings["PartitionName"], &Partition::name);
    if (partition == nullptr) continue;
    partition->most_nodes = parse_number(settings["MaxNodes"]);
    partition->most_megabytes = parse_number<std::int64_t>(settings["MaxMemPerNode"]);
    partition->accounts = list_in(settings["AllowAccounts"]);
    partition->qos = list_in(settings["AllowQos"]);
    const auto groups = list_in(settings["AllowGroups"]);
    partition->is_private = settings["Hidden"] == "YES" || settings["ReqResv"] == "YES" ||
                            settings["RootOnly"] == "YES" ||
                            (!groups.empty() && std::ranges::none_of(groups, is_in_group));
  }
}

std::string slurm_configuration() {
  const char* chosen = std::getenv("SLURM_CONF");
  for (const char* path : {chosen != nullptr ? chosen : "", "/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf"}) {
    if (const auto text = Files().read(path)) return *text;
  }
  return "";
}

}  // namespace

bool has_slurm(const Request& request) { return Files().find_program("sinfo", request.variables["PATH"]).has_value(); }

Cluster read_node_groups(std::string_view listing) {
  Cluster cluster;
  for (const auto line : words(listing, "\n")) {
    const auto fields = split(line, '|');
    if (fields.size() < 10) continue;
    const std::string name(before(fields[0], "*"));
    if (!contains(cluster.partitions, name, &Partition::name)) {
      const auto seconds = parse_seconds(fields[2]);
      cluster.partitions.push_back({.name = name,
                                    .is_default = fields[0].ends_with('*'),
                                    .state = std::string(fields[1]),
                                    .most_seconds = seconds == 0 ? std::nullopt : seconds});
    }
    if (parse_number(fields[3]).value_or(0) == 0) continue;
    cluster.groups.push_back({.partition = name,
                              .names = std::string(fields[8]),
                              .nodes = parse_number(fields[3]).value_or(0),
                              .state = std::string(fields[4]),
                              .cores = parse_number(before(fields[5], "+")).value_or(0),
                              .memory_megabytes = parse_number<std::int64_t>(before(fields[6], "+")).value_or(0),
                              .gres = read_gres(fields[7]),
                              .features = list_in(fields[9])});
  }
  return cluster;
}

void collect_cluster(const Request& request, Reporter& reporter) {
  reporter.step("asking Slurm");
  // The last asks no controller.
  std::vector<Strings> commands{
      {"sinfo", "-h", "-e", "-o", sinfo_format}, {"scontrol", "-a", "-o", "show", "partition"}, {"sinfo", "-V"}};
  if (request.wants_limits) commands[0].emplace_back("-a");
  std::array<Completion, 3> answers;
  const auto configuration = slurm_configuration();
  const std::string name(trim(before(keyed_value(configuration, "ClusterName", '=').value_or(""), "#")));
  Snapshot snapshot;
  side_by_side({[&] {
                  in_parallel(request.wants_limits ? 3 : 1,
                              [&](std::size_t index) { answers.at(index) = run_slurm(commands[index]); });
                },
                [&] { snapshot.profile = read_profile(request, name); }});
  const auto& [nodes, limits, release] = answers;
  if (nodes.status == 0) {
    auto cluster = read_node_groups(nodes.output);
    add_limits(limits.output, cluster);
    cluster.release = Version::parse(trim(after(release.output, " ")));
    cluster.rewrites_jobs = !keyed_value(configuration, "JobSubmitPlugins", '=').value_or("").empty();
    cluster.name = name;
    snapshot.cluster = std::move(cluster);
  } else {
    const bool is_unconfigured =
        nodes.errors.contains("configuration source") || nodes.errors.contains("configuration file");
    snapshot.cluster = Missing{.reason = is_unconfigured ? Absence::absent : Absence::failed,
                               .call = "sinfo",
                               .code = nodes.status,
                               .detail = nodes.last_words()};
  }
  reporter.publish(snapshot);
}

}  // namespace gpuready
