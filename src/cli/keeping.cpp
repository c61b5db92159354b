#include "cli/keeping.hpp"

#include <pwd.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/storage.hpp"
#include "base/watchdog.hpp"
#include "cli/console.hpp"
#include "facts/documents.hpp"
#include "render/json.hpp"
#include "render/redaction.hpp"

namespace gpuready {

void hide_private_text(const Options& options, Case& seen, Report& report, bool may_wait) {
  mask_secrets(seen);
  mask_secrets(report);
  if (!options.redacts) return;
  PrivateNames names{.users = {variable("USER"), variable("LOGNAME")},
                     .homes = {variable("HOME")},
                     .support = options.question.site.support};
  const auto value_of = [](std::string_view name) { return variable(std::string(name).c_str()); };
  for (const auto& scheduler : schedulers()) {
    append(names.users, mapped(words(scheduler.user_variables), value_of));
    append(names.hosts, mapped(words(scheduler.host_variables), value_of));
  }
  note_step("looking up the user's account");
  if (const auto* account = may_wait ? getpwuid(geteuid()) : nullptr) {
    names.users.emplace_back(account->pw_name);
    names.homes.emplace_back(account->pw_dir);
  }
  for (const auto& home : Strings(names.homes))
    append(names.homes, Strings{tidy_path(home), may_wait ? Files().real_path(home) : home});
  if (seen.node.host) names.hosts.push_back(seen.node.host->name);
  append(names.hosts, mapped(options.question.nodes, &NodeRecord::name));
  append(names.hosts, mapped(names.hosts, [](const std::string& host) { return std::string(before(host, ".")); }));
  redact(names, seen, report);
}

bool has_content(const std::string& path) {
  const auto found = Files().info(path);
  return found && found->kind == FileKind::regular && found->size_bytes > 0;
}

bool save_if_asked(const Options& options, const Case& seen, const Report& report) {
  if (options.save.empty()) return true;
  note_step("saving " + options.save);
  // "--save job.sh" is more likely a slip than a wish.
  if (has_content(options.save) && !read_saved_report(options.save)) {
    complain(formatted("{} exists and is no saved report, so it was left alone", shell_word(options.save)));
    return false;
  }
  const auto written = replace_file(options.save, check_json(seen, report));
  if (!written) complain(formatted("{} {}", shell_word(options.save), written.error()));
  return written.has_value();
}

}  // namespace gpuready
