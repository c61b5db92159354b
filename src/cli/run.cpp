// The check runs in a child process. This one only waits for it, and then becomes the command.
#include <unistd.h>

#include <filesystem>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/process.hpp"
#include "base/watchdog.hpp"
#include "cli/commands.hpp"
#include "cli/configuration.hpp"
#include "cli/keeping.hpp"
#include "engine/gate.hpp"
#include "engine/ranks.hpp"
#include "facts/job.hpp"
#include "render/json.hpp"

namespace gpuready {
namespace {

// Beside the exit code in the child's result: the command is to have whole_nodes_variable.
constexpr int has_whole_nodes = 16;

void tell(const Options& options, const Order& order, const Case& seen, const Report& report) {
  const auto key_of = [](const Finding& finding) {
    return finding.code.name() + (finding.owner == Owner::node ? join(finding.evidence, "") : finding.subject) +
           std::string(enum_name(finding.status));
  };
  auto untold = filtered(report.findings,
                         [&](const Finding& finding) { return finding.status != Status::pass || options.verbose; });
  auto keys = mapped(untold, key_of);
  keys.emplace_back(enum_name(report.status()));
  keys = claim_untold(order, keys);
  if (keys.empty()) return;
  std::erase_if(untold, [&](const Finding& finding) { return !contains(keys, key_of(finding)); });
  const std::chrono::duration<double> taken = std::chrono::system_clock::now() - options.started;
  note_step("writing the report");
  write_all(STDERR_FILENO, options.format == Format::json
                               ? check_json(seen, report)
                               : run_text(seen, report, untold, {taken.count(), options.strict},
                                          text_options(options, STDERR_FILENO)));
}

void tell_own_trouble(const Options& options, const std::string& trouble) {
  auto report = judge_own_trouble(trouble);
  Case nothing;
  hide_private_text(options, nothing, report, false);
  write_all(STDERR_FILENO, options.format == Format::json
                               ? findings_json(report)
                               : unchecked_run_text(report.findings.front(), options.strict));
}

void check_launch(Options options) {
  if (const auto read = read_settings(options); !read) {
    if (!claim_untold(order_for(options, Purpose::gate), {read.error()}).empty())
      tell_own_trouble(options, read.error());
    return note_result(static_cast<int>(options.strict ? ExitCode::bad_call : ExitCode::fine));
  }
  const auto conclude = [](ExitCode code) {
    note_result(static_cast<int>(code) + (variable(whole_nodes_variable) == "1" ? has_whole_nodes : 0));
  };
  const auto& command = options.operands;
  note_step("the search for " + command[0]);
  const auto program =
      Files().locate_program(command[0], std::getenv("PATH") != nullptr ? variable("PATH") : "/bin:/usr/bin");
  if (!Files().is_program(program))
    return conclude(refuse(formatted("{} is no program{}", shell_word(command[0]),
                                     command[0].contains('/') ? " that can be run" : " on PATH")));
  // A launcher may change the folder.
  if (!options.save.empty()) options.save = std::filesystem::absolute(options.save);

  auto order = order_for(options, Purpose::gate);
  aim_at_command(command, order);
  note_step("the check");
  auto seen = observe_command(order);
  auto report = judge_and_rehearse(order, seen);
  if (!seen.job.rank || seen.job.rank->local == 0) refresh_profile(order, seen);
  hide_private_text(options, seen, report);
  tell(options, order, seen, report);
  const auto code = report.exit_code(options.strict);
  conclude(code);
  if (!save_if_asked(options, seen, report) && options.strict && code == ExitCode::fine)
    conclude(refuse("the command was not started, because of --strict"));
}

}  // namespace

ExitCode run_run(const Options& options) {
  const auto [result, trouble] = run_watched(options.deadline(), [&] { check_launch(options); });
  auto code = static_cast<ExitCode>(result.value_or(0) % has_whole_nodes);
  if (!trouble.empty() && code == ExitCode::fine) {
    tell_own_trouble(options, trouble);
    if (options.strict) code = ExitCode::will_fail;
  }
  if (code != ExitCode::fine) return code;
  if (result >= has_whole_nodes) setenv(whole_nodes_variable, "1", 0);
  auto command = options.operands;
  execvp(command[0].c_str(), pointers_to(command).data());
  return refuse(formatted("{} could not be started: {}", shell_word(command.front()),
                          lower(std::generic_category().message(errno))));
}

}  // namespace gpuready
