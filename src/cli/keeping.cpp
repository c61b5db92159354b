#include "cli/keeping.hpp"

#include <pwd.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/storage.hpp"
#include "base/watchdog.hpp"
#include "cli/console.hpp"
#include "collect/supervisor.hpp"
#include "facts/allocation.hpp"
#include "facts/documents.hpp"
#include "model/records.hpp"
#include "probes/slurm/profile.hpp"
#include "render/json.hpp"
#include "render/redaction.hpp"

namespace gpuready {

void hide_private_text(const Options& options, Snapshot& snapshot, Report& report, bool may_wait) {
  mask_secrets(snapshot);
  mask_secrets(report);
  if (!options.redacts) return;
  PrivateNames names{.users = {variable("USER"), variable("LOGNAME"), variable("SLURM_JOB_USER")},
                     .hosts = {variable("SLURMD_NODENAME"), variable("SLURM_SUBMIT_HOST")},
                     .homes = {variable("HOME")},
                     .support = options.question.site.support};
  note_step("looking up the user's account");
  if (const auto* account = may_wait ? getpwuid(geteuid()) : nullptr) {
    names.users.emplace_back(account->pw_name);
    names.homes.emplace_back(account->pw_dir);
  }
  for (const auto& home : Strings(names.homes))
    append(names.homes, Strings{tidy_path(home), may_wait ? Files().real_path(home) : home});
  if (snapshot.node.host) names.hosts.push_back(snapshot.node.host->name);
  append(names.hosts, mapped(options.question.nodes, &NodeRecord::name));
  append(names.hosts, mapped(names.hosts, [](const std::string& host) { return std::string(before(host, ".")); }));
  redact(names, snapshot, report);
}

bool has_content(const std::string& path) {
  const auto found = Files().info(path);
  return found && found->kind == FileKind::regular && found->size_bytes > 0;
}

bool save_if_asked(const Options& options, const Snapshot& snapshot, const Report& report) {
  if (options.save.empty()) return true;
  note_step("saving " + options.save);
  // "--save job.sh" is more likely a slip than a wish.
  if (has_content(options.save) && !read_saved_report(options.save)) {
    complain(formatted("{} exists and is no saved report, so it was left alone", shell_word(options.save)));
    return false;
  }
  const auto written = replace_file(options.save, check_json(snapshot, options.question, report));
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
