#include "probes/software/script/probe.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/process.hpp"
#include "probes/software/script/follower.hpp"
#include "probes/software/script/modules.hpp"
#include "script/directives.hpp"

namespace gpuready {
namespace {

// Slurm's own limit, unless a site has raised it.
constexpr std::size_t largest_script_bytes = 4U << 20U;

constexpr int most_lines = 20000;

void look_at_header(Files& files, const std::string& text, ScriptFacts& facts) {
  facts.sh_is_bash = name_of(files.real_path("/bin/sh")) == "bash";
  const auto first = words(text.starts_with("#!") ? before(text, "\n").substr(2) : "");
  const auto name = interpreter_of(text);
  if (!first.empty() && (!files.is_program(std::string(first[0])) &&
                         (first[0].starts_with('/') || first[0].contains('/') || name == first[0]))) {
    facts.problems.push_back({.fault = StepFault::interpreter_missing,
                              .line = 1,
                              .what = formatted("names the interpreter {}, which does not exist", first[0]),
                              .better = "#!/bin/bash"});
  }
  for (const auto& job : read_header(text).parts) {
    const std::string base(job["chdir"] != nullptr ? job.value("chdir") : ".");
    if (!files.is_folder(base)) facts.missing_folders.push_back(base);
    for (const auto* option : {"output", "error"}) {
      const auto folder = parent_of(job.value(option));
      // It is not known from which of these it will be submitted.
      const bool is_there = files.is_folder(path_in(base, folder)) ||
                            files.is_folder(path_in(path_in(parent_of(facts.path), base), folder));
      if (job.value(option).contains('/') && !is_there) facts.missing_folders.push_back(folder);
    }
  }
}

// bash -n parses and runs nothing. It cannot know what `shopt` would switch on, so extended patterns are allowed.
void ask_bash(const std::string& text, ScriptFacts& facts) {
  if (!is_among(interpreter_of(text), "bash sh") || text.contains("expand_aliases")) return;
  Invocation invocation{.command = {"/bin/bash", "--norc", "--noprofile", "-O", "extglob", "-n"},
                        .input = text,
                        .deadline = std::chrono::seconds(2)};
  for (const auto& [name, value] : all_variables().values) invocation.variables[name] = std::nullopt;
  const auto ended = run_program(invocation);
  if (!ended || ended->status != 2) return;
  for (const auto message : words(ended->errors, "\n")) {
    const auto line = parse_number(before(after(message, "line "), ":"));
    const auto reason = after(after(message, "line "), ": ");
    if (!line || reason.starts_with("warning")) continue;
    // The shell reads no further than an exit, and some scripts keep notes or data after it.
    const auto is_end = [&](const ShellCommand& command) {
      return command.name() == "exit" && command.line < line && !command.is_conditional && command.function.empty();
    };
    const auto lines = static_cast<int>(std::ranges::count(trim(text), '\n')) + 1;
    if (std::ranges::none_of(parse_shell(text).commands, is_end)) {
      facts.problems.push_back({.fault = StepFault::syntax,
                                .line = std::min(*line, lines),
                                .what = "is where bash would stop",
                                .evidence = formatted("It says: {}.", reason.substr(0, 80))});
    }
    return;
  }
}

}  // namespace

bool is_job_script(const std::string& path) {
  const auto name = name_of(path);
  const auto start = Files().read(path, 8192);
  // pyenv's `python` is a shell script.
  if (!start ||
      start->starts_with("\x7f"
                         "ELF") ||
      (name.starts_with("python") && !start->contains("SBATCH")))
    return false;
  const auto is_suffix = [&](const char* suffix) { return name.ends_with(suffix); };
  if (std::ranges::any_of(std::array{".sh", ".bash", ".job", ".slurm", ".sbatch", ".batch", ".sl", ".sb", ".slrm"},
                          is_suffix))
    return true;
  const auto text = as_unix_text(*start);
  return text.contains("\n#SBATCH") || text.starts_with("#SBATCH") ||
         (text.starts_with("#!") && is_bourne_shell(interpreter_of(text)));
}

void collect_script(const Request& request, Reporter& reporter) {
  reporter.step("reading " + request.script);
  Files files;
  Snapshot snapshot;
  auto& facts = snapshot.script.emplace(ScriptFacts{.path = request.script});
  const auto bytes = request.script_text ? *request.script_text : files.read(request.script, largest_script_bytes + 1);
  if (!bytes || bytes->size() > largest_script_bytes) {
    facts.unreadable = bytes ? "is larger than the 4 MiB that sbatch takes" : bytes.error().reason;
    return reporter.publish(snapshot);
  }
  if (std::ranges::count(*bytes, '\n') > most_lines) {
    facts.unreadable = "has more than the 20,000 lines that are checked";
    return reporter.publish(snapshot);
  }
  facts.text = *bytes;
  const auto text = as_unix_text(facts.text);
  look_at_header(files, text, facts);
  // The directives can be judged even if a module hangs.
  reporter.publish(snapshot);
  follow_script(files, text, request, reporter, facts);
  if (!request.draft) ask_bash(text, facts);
  reporter.publish(snapshot);
}

}  // namespace gpuready
