#include <unistd.h>

#include <csignal>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/process.hpp"
#include "cli/commands.hpp"
#include "cli/keeping.hpp"
#include "cli/probes.hpp"
#include "collect/sharing.hpp"
#include "collect/variables.hpp"
#include "facts/allocation.hpp"
#include "facts/byte_codec.hpp"
#include "model/placement.hpp"
#include "render/json.hpp"
#include "script/launchers.hpp"

namespace gpuready {
namespace {

// So that the drivers see them too. What tells of the job and the rank stays, or GPUs of other jobs would be touched.
void apply(const LauncherChanges& changes) {
  for (const auto& [name, value] : allowed_variables().values) {
    const bool stays = is_about_job(name) || name.contains("RANK") || name.starts_with("XDG_") || name == "HOME";
    if (changes.removes(name) && !stays) unsetenv(name.c_str());
  }
  for (const auto& word : changes.assignments)
    setenv(std::string(before(word.text, "=")).c_str(), std::string(after(word.text, "=")).c_str(), 1);
}

// Without launchers, whose changes to the variables are made now.
Strings inner_command(const Strings& command) {
  const auto words = as_shell_words(command);
  const auto skipped = command.size() - unwrapped(words).size();
  apply(changes_by_launchers(words));
  Strings inner(command.begin() + static_cast<std::ptrdiff_t>(skipped % command.size()), command.end());
  if (inner.size() != 3 || !is_bourne_shell(name_of(inner[0])) || inner[1] != "-c" ||
      inner[2].find_first_of("$`~*") != std::string::npos)
    return inner;
  // A shell that is given one plain command only passes it on.
  const auto parsed = parse_shell(inner[2]).commands;
  if (parsed.size() != 1 || !parsed[0].assignments.empty() || is_housekeeping(parsed[0].name())) return inner;
  return inner_command(mapped(parsed[0].words, &ShellWord::text));
}

// The ranks of a node share a log, in which each thing is said once.
void tell(const Options& options, const Snapshot& snapshot, const Report& report, double seconds) {
  auto untold = filtered(report.findings,
                         [&](const Finding& finding) { return finding.status != Status::pass || options.verbose; });
  std::optional<RankFile> file;
  bool is_first = true;
  if (const auto rank = rank_of(snapshot.context.variables)) {
    const auto stored =
        file.emplace("log" + launch_key(), rank->local).lock(std::chrono::seconds(2)) ? file->take() : std::nullopt;
    std::string_view rest = stored ? std::string_view(*stored) : "";
    auto told = stored ? take_bytes<Strings>(rest) : Strings{};
    is_first = !stored;
    const auto key_of = [](const Finding& finding) {
      return finding.code + (finding.owner == Owner::node ? join(finding.evidence, "") : finding.subject) +
             std::string(enum_name(finding.status));
    };
    std::erase_if(untold, [&](const Finding& finding) { return contains(told, key_of(finding)); });
    append(told, mapped(untold, key_of));
    std::string content;
    put_bytes(content, told);
    file->put(std::move(content));
  }
  if (!is_first && untold.empty()) return;
  write_all(STDERR_FILENO, options.format == Format::json
                               ? check_json(snapshot, report)
                               : run_text(snapshot, report, untold, seconds, text_options(options, STDERR_FILENO)));
}

ExitCode become(const std::string& program, Strings command, Strings variables) {
  execvpe(program.c_str(), pointers_to(command).data(), pointers_to(variables).data());
  return refuse(formatted("{} could not be started: {}", shell_word(command.front()),
                          lower(std::generic_category().message(errno))));
}

}  // namespace

ExitCode run_run(const Options& options) {
  const auto start = std::chrono::steady_clock::now();
  const auto& command = options.operands;
  auto question = options.question;
  question.command = command;
  const auto program = Files().locate_program(command[0], variable("PATH"));
  if (!Files().is_program(program))
    return refuse(formatted("{} is no program{}", shell_word(command[0]),
                            command[0].contains('/') ? " that can be run" : " on PATH"));
  // The command inherits how this signal was handled, which the supervisor changes.
  struct sigaction on_child{};
  sigaction(SIGCHLD, nullptr, &on_child);
  Strings inherited;
  for (char** entry = environ; *entry != nullptr; ++entry) inherited.emplace_back(*entry);
  const auto inner = inner_command(command);
  auto request = request_for(options);
  request.targets.clear();
  const auto container = read_container_call(inner);
  request.command = container ? container->command : inner;
  // Starting a driver opens every GPU that it can see. Gaudi cards are often handed out under another name than "gpu".
  const bool has_devices = question.gpus.empty() &&
                           (!in_job_without_gpus(request.variables) || request.variables.has("HABANA_VISIBLE_MODULES"));
  const Wanted wanted{.devices = has_devices,
                      .trials = has_devices,
                      .software = true,
                      .topology = has_devices && in_job(request.variables),
                      .site = true,
                      .is_launch = true};
  auto snapshot =
      container ? observe_container(options, wanted, request, *container) : observe(options, wanted, request);
  auto report = judge(snapshot, question);
  if (const auto rank = rank_of(request.variables); !rank || rank->local == 0) refresh_profile(options, snapshot);
  redact_if_asked(options, snapshot, report);
  // A report that cannot be kept is no reason to lose the job.
  save_if_asked(options, snapshot, report);
  tell(options, snapshot, report, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  complain_of_inputs(report);
  if (const auto code = report.exit_code(options.strict); code != ExitCode::fine) return code;

  sigaction(SIGCHLD, &on_child, nullptr);
  return become(program, command, std::move(inherited));
}

}  // namespace gpuready
