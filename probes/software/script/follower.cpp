#include "probes/software/script/follower.hpp"

#include "base/lists.hpp"
#include "collect/modules.hpp"
#include "model/plugins.hpp"
#include "probes/software/script/job_host.hpp"
#include "probes/software/script/launch.hpp"
#include "probes/software/script/setup.hpp"

namespace gpuready {
namespace {

// What the directives do before the first line is read.
void apply_header(Walk& walk, const ScriptHeader& header) {
  auto& variables = walk.setting.variables.values;
  if (!header.folder.empty()) variables["PWD"] = walk.setting.locate(header.folder).value_or(unknown_text);
  walk.line = header.dropping_line;
  if (header.dropping_line != 0) leave_environment_behind(walk);
  for (const auto& [name, value] : header.assignments.values) variables[name] = value;
}

void follow_text(Walk& walk, Evaluator& evaluator, std::string_view text) {
  const auto& name = walk.interpreter;
  const auto first = words(after(before(text, "\n"), "#!"));
  const auto has_option = [&](char letter) {
    return std::ranges::any_of(first, [&](auto word) { return has_letter(word, letter); });
  };
  walk.line = 1;
  start_shell(walk, evaluator, has_option('l') || contains(first, "--login"));
  // Then ~/.bashrc is read to its end.
  walk.shell.has_conda = walk.shell.has_conda || has_option('i');
  if (has_option('u')) evaluator.state().options = "u";
  if (is_bourne_shell(name)) return evaluator.run_script(text);
  if (name.starts_with("python"))
    return evaluator.run_script(script_word(first[0].ends_with("/env") ? name : first[0]));
  walk.unfollowed(formatted("makes this a {} script, which is not followed", name));
}

void activate_for_draft(Walk& walk, const std::string& asked) {
  const auto chosen = asked.empty() ? active_interpreter(walk.files, walk.setting.known_variables())
                                    : walk.setting.find_environment(asked);
  if (chosen && (!asked.empty() || chosen->environment.kind != EnvironmentKind::interpreter)) {
    walk.facts.prefix = chosen->environment.prefix;
    walk.facts.activation = walk.setting.activation_lines(chosen->environment);
    activate(walk, chosen->environment);
  }
  walk.shell.is_python_known = walk.shell.is_python_known && (chosen || asked.empty());
}

}  // namespace

void follow_script(Files& files, std::string_view text, const ScriptHeader& header, const Request& request,
                   Reporter& reporter, ScriptFacts& facts) {
  Walk walk{.files = files,
            .reporter = reporter,
            .facts = facts,
            .setting = {files, facts.path},
            .interpreter = interpreter_of(text)};
  const auto& scheduler = scheduler_named(facts.scheduler);
  if (!request.is_wrapper) walk.setting.await_job(scheduler);
  apply_header(walk, header);
  JobHost host(walk);
  Evaluator evaluator(host, state_with(walk.setting.variables.values));
  if (!request.is_wrapper)
    evaluator.state().variables[std::string(scheduler.job_variable)] = {.items = {unknown_word}, .is_exported = true};
  evaluator.state().variables.try_emplace("OSTYPE", ShellVariable{.items = {"linux-gnu"}});
  if (walk.interpreter == "bash") evaluator.state().variables["BASH_VERSION"] = {.items = {unknown_word}};
  follow_text(walk, evaluator, text);
  if (request.draft) {
    walk.with_setting(evaluator, [&] { activate_for_draft(walk, request.draft->environment); });
    evaluator.run_script(request.draft->command);
  }
  if (facts.launches.empty() && walk.shell.is_python_known && !walk.activated.empty() && !walk.starts_other_software)
    walk.with_setting(evaluator, [&] { add_launch(walk, walk.activated); });
  for (auto& launch : facts.launches) launch.modules = read_modules(files, launch.variables);
}

}  // namespace gpuready
