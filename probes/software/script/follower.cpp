#include "probes/software/script/follower.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "collect/modules.hpp"
#include "probes/software/script/job_host.hpp"
#include "probes/software/script/launch.hpp"
#include "probes/software/script/setup.hpp"
#include "script/directives.hpp"

namespace gpuready {
namespace {

// What --chdir and --export do before the first line is read.
void apply_directives(Walk& walk, std::string_view text) {
  const auto job = read_header(text).parts.front();
  auto& variables = walk.setting.variables;
  if (job["chdir"] != nullptr)
    variables.values["PWD"] = walk.setting.locate(std::string(job.value("chdir"))).value_or(unknown_text);
  const auto exported = lower(variables.has("SBATCH_EXPORT") ? variables["SBATCH_EXPORT"] : job.value("export"));
  walk.line = job["export"] != nullptr ? job["export"]->line : 1;
  if (!exported.empty() && !contains(split(exported, ','), "all")) leave_environment_behind(walk);
  for (const auto item : split(job.value("export"), ',')) {
    if (item.contains('=')) variables.values[std::string(before(item, "="))] = after(item, "=");
  }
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

void follow_script(Files& files, std::string_view text, const Request& request, Reporter& reporter,
                   ScriptFacts& facts) {
  Walk walk{.files = files,
            .reporter = reporter,
            .facts = facts,
            .setting = {files, facts.path},
            .interpreter = interpreter_of(text)};
  apply_directives(walk, text);
  JobHost host(walk);
  Evaluator evaluator(host, state_with(walk.setting.variables.values));
  evaluator.state().variables["SLURM_JOB_ID"] = {.items = {unknown_word}, .is_exported = true};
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
