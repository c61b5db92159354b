#include "probes/software/script/job_host.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "model/plugins.hpp"
#include "probes/software/script/launch.hpp"
#include "probes/software/script/setup.hpp"
#include "probes/software/script/start_up.hpp"

namespace gpuready {
namespace {

// The command that stands for the text of conda's hook.
constexpr const char* conda_hook = "__conda_hook";

bool is_setup(std::string_view name) { return is_among(name, "source . conda mamba micromamba module ml"); }

bool ends_script(const ShellNode& node) {
  return is_among(node.name(), "exit return die") || std::ranges::any_of(node.children, ends_script);
}

// As in: source one/activate || source other/activate
bool is_other_way(const Strings& first, const ShellNode& second) {
  const bool is_optional = is_among(first[0], "source .") && first.size() == 2 && !first[1].ends_with("activate");
  return is_setup(second.name()) || second.name() == "eval" || (is_optional && is_among(second.name(), "true :"));
}

// Before an activation, $(python ...) only asks some Python for a port or a path.
bool does_work_for_value(const Walk& walk, const Strings& words) {
  const auto line = join(words, " ");
  return (!walk.activated.empty() || line.contains("/python")) && line.contains(".py");
}

}  // namespace

void JobHost::begin_step(const Evaluator& shell) {
  walk_->line = shell.line();
  walk_->is_sure = shell.is_sure();
}

CommandOutcome JobHost::run(Evaluator& shell, const Strings& words) {
  begin_step(shell);
  if (auto answer = ask_conda(shell, words)) return std::move(*answer);
  if (auto answer = find_on_path(shell, words)) return std::move(*answer);
  const bool does_work = is_work(as_shell_words(words));
  const bool only_asks = shell.is_in_substitution();
  if (!does_work && (is_setup(words[0]) || words[0] == "deactivate"))
    return only_asks ? CommandOutcome{} : set_up(shell, words);
  if (!does_work && !only_asks) note_housekeeping(shell, words);
  auto outcome = ShellHost::run(shell, words);
  if (does_work && !is_known(outcome.output) && (!only_asks || does_work_for_value(*walk_, words))) {
    walk_->setting.variables.values = shell.state().exported();
    in_subshell([&] { launch(*walk_, shell, words); });
  }
  return outcome;
}

std::optional<CommandOutcome> JobHost::ask_conda(Evaluator& shell, const Strings& words) {
  if (words[0] == conda_hook) {
    walk_->shell.has_conda = walk_->shell.has_base = true;
    if (words.size() > 1 && files().exists(words[1]))
      shell.state().variables["CONDA_EXE"] = {.items = {words[1]}, .is_exported = true};
    return CommandOutcome{Exit::success, ""};
  }
  if (!shell.is_in_substitution()) return std::nullopt;
  if (prints_conda_hook(words))
    return CommandOutcome{files().is_program(words[0]) ? Exit::success : Exit::likely_success,
                          formatted("{} {}", conda_hook, script_word(conda_named_by(words)))};
  if (words != Strings{"conda", "info", "--base"}) return std::nullopt;
  walk_->setting.variables.values = shell.state().exported();
  const auto root = walk_->setting.conda_root();
  return root.empty() ? CommandOutcome{} : CommandOutcome{Exit::success, root};
}

// Only a program that is there gives an answer, since a node may have more.
std::optional<CommandOutcome> JobHost::find_on_path(const Evaluator& shell, const Strings& words) const {
  const bool asks =
      words.size() == 2 ? words[0] == "which" : words.size() == 3 && words[0] == "command" && words[1] == "-v";
  const auto path = asks ? if_known(shell.value_of("PATH")) : std::nullopt;
  if (!path || !walk_->shell.is_python_known || !walk_->shell.python_doubt.empty() || !is_known(words.back()) ||
      shell.state().functions.contains(words.back()))
    return std::nullopt;
  const auto program = files().find_program(words.back(), *path);
  return program ? std::optional(CommandOutcome{Exit::success, *program + "\n"}) : std::nullopt;
}

CommandOutcome JobHost::set_up(Evaluator& shell, const Strings& words) {
  auto& walk = *walk_;
  const auto* fallback = shell.fallback();
  walk.has_fallback =
      walk.is_sure && (shell.is_in_condition() || (fallback != nullptr && is_other_way(words, *fallback)));
  walk.may_fail = fallback != nullptr && !ends_script(*fallback);
  walk.has_failed = walk.has_doubt = false;
  std::optional<std::string> sourced;
  walk.with_setting(shell, [&] {
    if (is_among(words[0], "module ml")) return use_modules(walk, words);
    if (words[0] == "deactivate") return walk.setting.deactivate("VIRTUAL_ENV");
    if (words.size() < 2) return;
    if (!is_among(words[0], "source .")) return use_conda(walk, words);
    sourced = source(walk, shell, words);
  });
  if (sourced) return follow_sourced(shell, *sourced, words);
  if (walk.has_failed) return {Exit::failure};
  // Others, such as `module is-loaded` and `conda list`, are not put to the real program.
  const bool was_followed =
      words.size() > 1 && (is_among(words[0], "source . ml") || is_among(words[1], "load add activate"));
  if (was_followed && !walk.has_doubt) return {Exit::success};
  return {words.size() > 1 && words[1].starts_with("is-") ? Exit::unknown : Exit::likely_success};
}

CommandOutcome JobHost::follow_sourced(Evaluator& shell, const std::string& path, const Strings& words) {
  const bool is_activation = name_of(path) == "activate";
  // One that does nothing must not be taken for the one before it.
  if (is_activation) shell.state().variables.erase("VIRTUAL_ENV");
  if (!source_file(shell, path, std::span(words).subspan(2))) {
    walk_->unfollowed(formatted("sources {}, which cannot be read or is too long to follow", words[1]));
    return {};
  }
  // A site's file that defines these does it for the module system that is asked anyway.
  if (walk_->shell.modules.exists())
    std::erase_if(shell.state().functions, [](const auto& pair) { return is_among(pair.first, "module ml"); });
  begin_step(shell);
  if (is_activation && !shell.state().has_ended)
    walk_->with_setting(shell, [&] { finish_activation(*walk_, parent_of(parent_of(path))); });
  const auto status = shell.state().status;
  return {is_activation || status == Exit::likely_success ? Exit::success : status, ""};
}

void JobHost::note_housekeeping(const Evaluator& shell, const Strings& words) {
  auto& walk = *walk_;
  const auto typed = as_shell_words(words);
  const auto inner = unwrapped(typed);
  const auto name = inner.empty() ? "" : name_of(inner.front().text);
  walk.has_made_anything = walk.has_made_anything || is_among(name, "cp mv rsync");
  if (name == "shopt" && contains(words, "-s") && contains(words, "expand_aliases"))
    walk.unfollowed("switches on aliases, which are not followed");
  for (const auto& word : is_among(name, "mkdir tee") ? inner.subspan(1) : inner.first(0))
    Walk::note_made(word.text, name == "tee" ? walk.made_files : walk.made_folders);
  if (!is_among(words[0], "cd pushd") || words.size() < 2 || words.back().starts_with('-') || !walk.is_sure) return;
  // It may exist only on the nodes.
  const auto path = locate(shell, words.back());
  if (path && !walk.files.is_folder(*path) && !walk.may_have_made(*path, walk.made_folders))
    walk.note({.what = formatted("changes to {}, which was not found here", shell_word(words.back())),
               .fix = unless_on_nodes});
}

void JobHost::note_assignment(const ShellEvent& event) {
  auto& walk = *walk_;
  walk.shell.is_module_path_own = walk.shell.is_module_path_own || event.name == "MODULEPATH";
  if (is_search_path(event.name) && (!walk.is_sure || !is_known(event.value)) && !walk.facts.is_uncertain)
    walk.blur(formatted("gives {} a value that only the job can tell", event.name));
}

void JobHost::notice(Evaluator& shell, const ShellEvent& event) {
  auto& walk = *walk_;
  begin_step(shell);
  switch (event.kind) {
    case EventKind::assigned:
      return note_assignment(event);
    case EventKind::written:
      return Walk::note_made(event.value, walk.made_files);
    case EventKind::unset_read:
      if (!walk.is_sure || !is_among(event.name, "LD_LIBRARY_PATH PYTHONPATH") || walk.shell.has_read_start_up ||
          walk.facts.is_uncertain)
        return;
      return walk.note({.fault = StepFault::syntax,
                        .what = formatted("reads {}, which is not set, so `set -u` ends the job there", event.name),
                        .fix = formatted("Write ${{{0}:-}} in place of ${0}.", event.name)});
    case EventKind::guard_exited:
      if (passes_guards())
        walk.note(
            {.what =
                 "would end the script as things stand here, with no arguments; what follows is checked all the same"});
      return;
    case EventKind::unknown_eval:
      if (!shell.is_in_substitution())
        walk.unfollowed(event.name == "eval" ? "uses eval on text that only the job can tell"
                                             : "sets variables that only the job can tell");
      return;
    case EventKind::unknown_function:
      return walk.unfollowed(formatted("calls {}, and only the job can tell what that does", shell_word(event.name)));
    case EventKind::too_deep:
      return walk.unfollowed("nests deeper than is followed");
    case EventKind::too_long:
      return walk.unfollowed("is past as many commands as are followed");
  }
}

void JobHost::in_subshell(const std::function<void()>& work) {
  auto outer = walk_->shell;
  const auto changes = walk_->changed_environments.size();
  const auto prefix = walk_->activated.empty() ? walk_->prefix() : walk_->activated;
  work();
  // What was installed stays.
  if (walk_->changed_environments.size() > changes && (prefix.empty() || contains(walk_->changed_environments, prefix)))
    outer.is_python_known = false;
  walk_->shell = std::move(outer);
}

Absent JobHost::absence_of(const std::string& name) const {
  if (name.starts_with(scheduler_named(walk_->facts.scheduler).prefix)) return Absent::unknown;
  const auto usual = ShellHost::absence_of(name);
  if (usual != Absent::likely_unset) return usual;
  // A step that was not followed may have set it.
  if (walk_->facts.is_uncertain) return Absent::unknown;
  return is_among(name, "VIRTUAL_ENV CONDA_PREFIX") && !walk_->shell.has_read_start_up && !walk_->shell.has_base
             ? Absent::unset
             : usual;
}

bool JobHost::stays_absent(const std::string& path) const {
  // A node has its own devices and its own folders at the top, such as /scratch.
  auto holder = parent_of(path);
  while (holder.size() > 1 && !files().exists(holder)) holder = parent_of(holder);
  const auto names = words(holder, "/");
  return names.size() > 1 && !is_among(names.front(), "dev proc sys run") &&
         !walk_->may_have_made(path, walk_->made_files) && !walk_->may_have_made(path, walk_->made_folders);
}

std::optional<std::string> JobHost::locate(const Evaluator& shell, const std::string& path) const {
  return walk_->setting.locate_from(shell.value_of("PWD"), path);
}

}  // namespace gpuready
