#include "probes/software/script/probe.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/process.hpp"
#include "model/plugins.hpp"
#include "probes/software/script/follower.hpp"
#include "probes/software/script/modules.hpp"
#include "script/typing.hpp"
#include "shell/outline.hpp"

namespace gpuready {
namespace {

// Slurm's own limit, unless a site has raised it.
constexpr std::size_t largest_script_bytes = 4U << 20U;

constexpr int most_lines = 20000;

void look_at_header(Files& files, const std::string& text, const ScriptHeader& header, ScriptFacts& facts) {
  const auto first = words(text.starts_with("#!") ? before(text, "\n").substr(2) : "");
  const auto name = interpreter_of(text);
  facts.is_dash = name == "dash" || (name == "sh" && name_of(files.real_path("/bin/sh")) != "bash");
  if (!first.empty() && (!files.is_program(std::string(first[0])) &&
                         (first[0].starts_with('/') || first[0].contains('/') || name == first[0]))) {
    facts.problems.push_back({.fault = StepFault::interpreter_missing,
                              .line = 1,
                              .what = formatted("names the interpreter {}, which does not exist", first[0]),
                              .fix = "Line 1: #!/bin/bash"});
  } else if (first.size() > 2 && (name_of(first[0]) == "env" ? !has_letter(first[1], 'S') : is_bourne_shell(name))) {
    const auto line = trim(before(text, "\n").substr(2));
    facts.problems.push_back(
        {.fault = StepFault::interpreter_missing,
         .line = 1,
         .what = formatted("gives {} several words, which Linux passes on as one", name_of(first[0])),
         .fix = formatted("Line 1: #!/usr/bin/env -S {}",
                          name_of(first[0]) == "env" ? trim(line.substr(first[0].size())) : line)});
  }
  for (const auto& [base, folders] : header.needed_folders) {
    if (!files.is_folder(base)) facts.missing_folders.push_back(base);
    for (const auto& folder : folders) {
      // It is not known from which of these it will be submitted.
      const bool is_there = files.is_folder(path_in(base, folder)) ||
                            files.is_folder(path_in(path_in(parent_of(facts.path), base), folder));
      if (!is_there) facts.missing_folders.push_back(folder);
    }
  }
}

std::optional<Completion> ask_shell(Strings command, std::string input) {
  Invocation invocation{.command = std::move(command), .input = std::move(input), .deadline = std::chrono::seconds(2)};
  for (const auto& [name, value] : all_variables().values) invocation.variables[name] = std::nullopt;
  auto ended = run_program(invocation);
  return ended && ended->status == 2 ? std::optional(std::move(*ended)) : std::nullopt;
}

// With -n a shell parses and runs nothing. bash cannot know what `shopt` would switch on, so patterns are extended.
void check_syntax(const std::string& text, ScriptFacts& facts) {
  if (!is_among(interpreter_of(text), "bash sh dash") || parse_shell(text).code.contains("expand_aliases")) return;
  const auto add = [&](int line, std::string what, std::string evidence, const char* fix) {
    facts.problems.push_back({StepFault::syntax, line, std::move(what), std::move(evidence), fix});
  };
  const auto first_error = [&](Strings command, const char* shell, const char* fix) {
    const auto ended = ask_shell(std::move(command), text);
    for (const auto message : words(ended ? std::string_view(ended->errors) : "", "\n")) {
      // "bash: line 4: REASON" or "sh: 4: REASON"
      const auto place = before(after(message, ": "), ":");
      const auto line = parse_number(place.starts_with("line ") ? place.substr(5) : place);
      const auto reason = after(after(message, ": "), ": ");
      if (!line || reason.starts_with("warning")) continue;
      // Some scripts keep notes or data after an exit.
      if (const int last = parse_shell(text).last_line; last == 0 || line <= last) {
        add(std::min(*line, static_cast<int>(std::ranges::count(trim(text), '\n')) + 1),
            formatted("is where {} would stop", shell), formatted("It says: {}.", reason.substr(0, 80)), fix);
      }
      return true;
    }
    return false;
  };
  const auto* use_bash = "Line 1: #!/bin/bash";
  if (first_error({"/bin/bash", "--norc", "--noprofile", "-O", "extglob", "-n"}, "bash", "") || !facts.is_dash ||
      first_error({"/bin/sh", "-n"}, "this system's sh", use_bash))
    return;
  const auto script = parse_shell(text);
  const auto setting = std::ranges::find_if(script.commands, [](const ShellCommand& command) {
    return command.name() == "set" && !command.is_conditional && !command.is_in_subshell &&
           contains(command.words, "pipefail", &ShellWord::text);
  });
  if (setting != script.commands.end() && ask_shell({"/bin/sh", "-c", "set -o pipefail"}, ""))
    add(setting->line, "sets pipefail, which this system's sh does not have", "", use_bash);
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
  const auto text = as_unix_text(*bytes);
  const auto& scheduler = scheduler_of_script(text);
  const auto header = request.is_wrapper ? ScriptHeader{} : scheduler.read_directives(text, all_variables());
  facts.scheduler = scheduler.title;
  facts.requests = header.requests;
  look_at_header(files, text, header, facts);
  // The directives can be judged even if a module hangs.
  reporter.publish(snapshot);
  follow_script(files, text, header, request, reporter, facts);
  if (!request.draft && !request.is_wrapper) check_syntax(text, facts);
  reporter.publish(snapshot);
}

}  // namespace

bool is_job_script(const std::string& path) {
  const auto name = name_of(path);
  const auto start = Files().read(path, 8192);
  // pyenv's `python` is a shell script.
  if (!start ||
      start->starts_with("\x7f"
                         "ELF") ||
      (name.starts_with("python") && !start->contains(scheduler_of_script(*start).marker)))
    return false;
  const auto is_suffix = [&](const char* suffix) { return name.ends_with(suffix); };
  if (std::ranges::any_of(std::array{".sh", ".bash", ".job", ".slurm", ".sbatch", ".batch", ".sl", ".sb", ".slrm"},
                          is_suffix))
    return true;
  const auto text = as_unix_text(*start);
  const auto marker = scheduler_of_script(text).marker;
  return text.contains(formatted("\n{}", marker)) || text.starts_with(marker) ||
         (text.starts_with("#!") && is_bourne_shell(interpreter_of(text)));
}

Probe script_probe() { return {.name = "script", .collect = collect_script, .starts_programs = true}; }

}  // namespace gpuready
