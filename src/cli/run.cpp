// The check runs in a child process. This one only waits for it, and then becomes the command.
#include <unistd.h>

#include <filesystem>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/process.hpp"
#include "base/watchdog.hpp"
#include "cli/commands.hpp"
#include "cli/configuration.hpp"
#include "cli/keeping.hpp"
#include "cli/probes.hpp"
#include "cli/ranks.hpp"
#include "collect/variables.hpp"
#include "facts/allocation.hpp"
#include "model/placement.hpp"
#include "render/json.hpp"
#include "shell/launchers.hpp"

namespace gpuready {
namespace {

// Beside the exit code in the child's result: the command is to have whole_nodes_variable.
constexpr int has_whole_nodes = 16;

// So that the drivers see them too. What tells of the job and the rank stays, or GPUs of other jobs would be touched.
void apply(const LauncherChanges& changes, Request& request) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (changes.removes(before(*entry, "="))) request.removed_variables.emplace_back(before(*entry, "="));
  }
  for (const auto& [name, value] : allowed_variables().values) {
    const bool stays = is_about_job(name) || name.contains("RANK") || name.starts_with("XDG_") || name == "HOME";
    if (changes.removes(name) && !stays) unsetenv(name.c_str());
  }
  for (const auto& word : changes.assignments) {
    const std::string name(before(word.text, "="));
    setenv(name.c_str(), std::string(after(word.text, "=")).c_str(), 1);
    std::erase(request.removed_variables, name);
  }
  const bool has_moved = !changes.folder || chdir(changes.folder->text.c_str()) == 0;
  if (changes.is_partial || changes.enters_container || !has_moved)
    request.launcher_doubt = "has a launcher that may choose another environment";
}

// Without launchers, whose changes to the variables and the folder are made now.
Strings inner_command(const Strings& command, Request& request) {
  const auto words = as_shell_words(command);
  const auto skipped = command.size() - unwrapped(words).size();
  apply(changes_by_launchers(words), request);
  Strings inner(command.begin() + static_cast<std::ptrdiff_t>(skipped % command.size()), command.end());
  if (inner.size() != 3 || !is_bourne_shell(name_of(inner[0])) || inner[1] != "-c" ||
      inner[2].find_first_of("$`~*") != std::string::npos)
    return inner;
  // A shell that is given one plain command only passes it on.
  const auto parsed = parse_shell(inner[2]).commands;
  if (parsed.size() != 1 || !parsed[0].assignments.empty() || is_housekeeping(parsed[0].name())) return inner;
  return inner_command(mapped(parsed[0].words, &ShellWord::text), request);
}

void tell(const Options& options, const Snapshot& snapshot, const Report& report) {
  const auto key_of = [](const Finding& finding) {
    return finding.code + (finding.owner == Owner::node ? join(finding.evidence, "") : finding.subject) +
           std::string(enum_name(finding.status));
  };
  auto untold = filtered(report.findings,
                         [&](const Finding& finding) { return finding.status != Status::pass || options.verbose; });
  auto keys = mapped(untold, key_of);
  keys.emplace_back(enum_name(report.status()));
  keys = claim_untold(options, keys);
  if (keys.empty()) return;
  std::erase_if(untold, [&](const Finding& finding) { return !contains(keys, key_of(finding)); });
  const std::chrono::duration<double> taken = std::chrono::system_clock::now() - options.started;
  note_step("writing the report");
  write_all(STDERR_FILENO, options.format == Format::json
                               ? check_json(snapshot, options.question, report)
                               : run_text(snapshot, report, untold, {taken.count(), options.strict},
                                          text_options(options, STDERR_FILENO)));
}

void tell_own_trouble(const Options& options, const std::string& trouble) {
  auto report = judge_own_trouble(trouble);
  Snapshot nothing;
  hide_private_text(options, nothing, report, false);
  write_all(STDERR_FILENO, options.format == Format::json
                               ? findings_json(report)
                               : unchecked_run_text(report.findings.front(), options.strict));
}

void check_launch(Options options) {
  if (const auto read = read_settings(options); !read) {
    if (!claim_untold(options, {read.error()}).empty()) tell_own_trouble(options, read.error());
    return note_result(static_cast<int>(options.strict ? ExitCode::bad_call : ExitCode::fine));
  }
  const auto conclude = [](ExitCode code) {
    note_result(static_cast<int>(code) + (variable(whole_nodes_variable) == "1" ? has_whole_nodes : 0));
  };
  const auto& command = options.question.command = options.operands;
  note_step("the search for " + command[0]);
  const auto program =
      Files().locate_program(command[0], std::getenv("PATH") != nullptr ? variable("PATH") : "/bin:/usr/bin");
  if (!Files().is_program(program))
    return conclude(refuse(formatted("{} is no program{}", shell_word(command[0]),
                                     command[0].contains('/') ? " that can be run" : " on PATH")));
  // A launcher may change the folder.
  if (!options.save.empty()) options.save = std::filesystem::absolute(options.save);

  auto request = request_for(options);
  const auto inner = inner_command(command, request);
  const auto container = read_container_call(inner);
  request.variables = allowed_variables();
  request.targets.clear();
  request.command = container ? container->command : inner;
  // Starting a driver opens every GPU that it can see. Gaudi cards are often handed out under another name than "gpu".
  const bool has_devices = options.question.gpus.empty() &&
                           (!in_job_without_gpus(request.variables) || request.variables.has("HABANA_VISIBLE_MODULES"));
  const Wanted wanted{.devices = has_devices,
                      .trials = has_devices,
                      .software = true,
                      .topology = has_devices && in_job(request.variables),
                      .site = true,
                      .is_launch = true};
  note_step("the check");
  auto snapshot =
      container ? observe_container(options, wanted, request, *container) : observe(options, wanted, request);
  auto report = judge_and_rehearse(options, wanted, request, snapshot);
  if (const auto rank = rank_of(request.variables); !rank || rank->local == 0) refresh_profile(options, snapshot);
  hide_private_text(options, snapshot, report);
  tell(options, snapshot, report);
  const auto code = report.exit_code(options.strict);
  conclude(code);
  if (!save_if_asked(options, snapshot, report) && options.strict && code == ExitCode::fine)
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
