#include "cli/keeping.hpp"

#include <pwd.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/storage.hpp"
#include "cli/console.hpp"
#include "collect/supervisor.hpp"
#include "facts/allocation.hpp"
#include "model/records.hpp"
#include "probes/slurm/profile.hpp"
#include "render/json.hpp"
#include "render/redaction.hpp"

namespace gpuready {

void redact_if_asked(const Options& options, Snapshot& snapshot, Report& report) {
  if (!options.redacts) return;
  PrivateNames names{.users = {variable("USER"), variable("LOGNAME"), variable("SLURM_JOB_USER")},
                     .hosts = {variable("SLURMD_NODENAME"), variable("SLURM_SUBMIT_HOST")},
                     .homes = {variable("HOME")}};
  if (const auto* account = getpwuid(geteuid())) {
    names.users.emplace_back(account->pw_name);
    names.homes.emplace_back(account->pw_dir);
  }
  for (const auto& home : Strings(names.homes)) {
    append(names.homes, Strings{tidy_path(home), Files().real_path(home)});
  }
  if (snapshot.node.host) names.hosts.push_back(snapshot.node.host->name);
  append(names.hosts, mapped(options.question.nodes, &NodeRecord::name));
  append(names.hosts, mapped(names.hosts, [](const std::string& host) { return std::string(before(host, ".")); }));
  redact(names, snapshot, report);
}

bool save_if_asked(const Options& options, const Snapshot& snapshot, const Report& report) {
  if (options.save.empty()) return true;
  // "--save job.sh" is more likely a slip than a wish.
  const auto earlier = Files().text(options.save, 200);
  if (!earlier.empty() && !earlier.contains("\"findings\"") &&
      (!options.save.ends_with(".json") || earlier.contains("\"nodes\""))) {
    complain(formatted("{} exists and is no saved report, so it was left alone", shell_word(options.save)));
    return false;
  }
  const auto written = replace_file(options.save, check_json(snapshot, report));
  if (!written) complain(formatted("{} {}", shell_word(options.save), written.error()));
  return written.has_value();
}

void refresh_profile(const Options& options, const Snapshot& snapshot) {
  const auto& context = snapshot.context;
  if (!in_job(context.variables) || !context.variables.has("SLURMD_NODENAME") || !context.limits ||
      context.limits->in_container || context.container)
    return;
  const auto node = node_record(snapshot);
  if (node.gpus.empty()) return;
  const auto store = [&](const Request& request, Reporter&) {
    static_cast<void>(remember_node(node, request.variables, false));
  };
  Snapshot nothing;
  collect(std::array{Probe{"profile", store}}, request_for(options), {.deadline = std::chrono::seconds(1)}, nothing);
}

}  // namespace gpuready
