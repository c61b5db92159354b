#include "probes/software/script/setup.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "probes/software/script/start_up.hpp"
#include "python/activation.hpp"

namespace gpuready {
namespace {

constexpr std::size_t largest_bashrc_bytes = 64U << 10U;

std::string line_that_sets_up(const Walk& walk, std::string_view program) {
  const auto root = walk.setting.conda_root();
  const auto sourcing = [&](const char* name) {
    return formatted("{} {}", is_among(walk.interpreter, "sh dash") ? "." : "source",
                     root.empty() ? formatted("\"$(conda info --base)/etc/profile.d/{}\"", name)
                                  : script_word(path_in(root + "/etc/profile.d", name)));
  };
  if (program == "conda") return sourcing("conda.sh");
  if (program == "mamba" && !root.empty() && walk.files.exists(root + "/etc/profile.d/mamba.sh"))
    return formatted("{} && {}", sourcing("conda.sh"), sourcing("mamba.sh"));
  return formatted("eval \"$({} shell hook --shell bash)\"", program);
}

// False if the script has another way.
bool lack_conda(Walk& walk, std::string_view program, const std::optional<std::string>& name) {
  if (walk.facts.is_uncertain || !walk.is_sure) return true;
  if (walk.falls_back()) return false;
  const auto& state = walk.setting;
  const auto wanted = name ? state.find_environment(*name) : std::nullopt;
  const bool is_sourced = program == "source";
  walk.note(
      {.fault = StepFault::conda_not_set_up,
       .what = is_sourced ? "sources `activate`, which is not on PATH"
                          : formatted("uses {0} activate before {0} is set up", program),
       .evidence = "A batch shell has none of the functions that `conda init` defines, so the job would go on "
                   "with another Python.",
       .fix = formatted("{} {}: {}", is_sourced ? "Write `conda activate` instead, and add" : "Add",
                        walk.shell.is_inner ? "at the start of the quoted text" : formatted("above line {}", walk.line),
                        line_that_sets_up(walk, is_sourced ? "conda" : program) + (walk.shell.is_inner ? ";" : "")),
       .may_survive = wanted && wanted->environment.prefix == state.variables["CONDA_PREFIX"]});
  return true;
}

void source_start_up(Walk& walk, Evaluator& evaluator, const std::string& path) {
  auto& shell = walk.shell;
  const auto found = read_start_up(walk.files, walk.setting.variables, path);
  for (const auto& [name, function] : found.functions) evaluator.state().functions[name] = function;
  // The system's files may build PATH anew, with programs that are not run here.
  if (is_under(path, walk.setting.variables["HOME"])) {
    for (const auto& [name, variable] : found.variables) evaluator.state().variables[name] = variable;
    walk.setting.variables.values = evaluator.state().exported();
  }
  if (!found.conda.empty() && walk.files.exists(found.conda)) {
    evaluator.state().variables["CONDA_EXE"] = {.items = {found.conda}, .is_exported = true};
    walk.setting.variables.values["CONDA_EXE"] = found.conda;
  }
  shell.has_read_start_up = true;
  // ~/.bashrc did not give this shell its conda, or else these are not the cluster's files.
  const auto& variables = walk.setting.variables;
  const bool is_unexplained =
      (variables.has("CONDA_SHLVL") || walk.setting.conda_root().empty()) &&
      !walk.files.text(path_in(variables["HOME"], ".bashrc"), largest_bashrc_bytes).contains("conda initialize");
  shell.has_conda = shell.has_conda || found.sets_up_conda || is_unexplained;
  shell.has_base = shell.has_base || found.activates;
  if (found.activates || found.may_choose_python)
    walk.doubt_python(formatted("{} may have activated another environment", name_of(path)));
}

void count_as_active(Walk& walk, const std::string& prefix) {
  walk.activated = prefix;
  walk.shell.is_python_known = !contains(walk.changed_environments, prefix);
  walk.shell.python_doubt.clear();
}

// The shell looks on PATH first.
std::optional<std::string> locate_sourced(Walk& walk, const std::string& typed) {
  const auto folders = typed.contains('/') ? "" : walk.setting.path();
  for (const auto folder : words(folders, ":")) {
    auto path = path_in(folder, typed);
    if (walk.files.exists(path) && !walk.files.is_folder(path)) return path;
  }
  return walk.setting.locate(typed);
}

}  // namespace

void use_modules(Walk& walk, const Strings& command) {
  auto& shell = walk.shell;
  Strings arguments(command.begin() + 1, command.end());
  if (!std::ranges::all_of(arguments, is_known)) return walk.unfollowed("names a module that only the job can tell");
  const bool is_forced = contains(arguments, "--force");
  std::erase_if(arguments, [](const auto& word) { return word.starts_with("--") || is_among(word, "-q -s -f -t"); });
  if (arguments.empty() ||
      is_among(arguments.front(), "list li avail av show display help spider whatis is-loaded is-avail save"))
    return;
  shell.is_module_path_own = shell.is_module_path_own || is_among(arguments.front(), "use unuse");
  const bool has_verb =
      is_among(arguments.front(), "load add try-load unload rm del purge swap switch reset restore use unuse");
  if (!has_verb && command.front() == "ml") arguments.insert(arguments.begin(), "load");
  const auto is_odd = [](const std::string& word) {
    return word.find_first_of("/.-") == 0 || word.contains("..") || shell_word(word) != word;
  };
  if (shell.is_module_path_own || std::ranges::any_of(arguments, is_odd) || (!has_verb && command.front() != "ml"))
    return walk.unfollowed("uses modules beyond the names on your MODULEPATH, which are not run");
  if (!shell.modules.exists()) return walk.unfollowed("needs a module system, and this shell has none");
  if (!walk.is_sure || ++walk.module_commands > 64)
    return walk.unfollowed("changes modules in a way that only the job can tell");
  if (is_forced) arguments.insert(arguments.begin(), "--force");
  walk.reporter.step("module " + join(arguments, " "));
  const auto outcome = shell.modules.run(arguments, walk.setting.variables);
  if (!outcome) return walk.unfollowed("needs the module system, which could not be started");
  if (outcome->succeeded || (!walk.facts.is_uncertain && walk.falls_back())) return;
  const auto what = formatted("fails: module {}", join(arguments, " "));
  if (walk.facts.is_uncertain || walk.may_fail) return walk.unfollowed(what);
  walk.note({.fault = StepFault::module_failed,
             .what = what,
             .evidence = outcome->message,
             .may_survive = !is_among(arguments.front(), "load add swap switch restore")});
  walk.facts.is_uncertain = true;
  shell.is_python_known = false;
}

void activate(Walk& walk, const Environment& environment) {
  walk.setting.activate(environment);
  count_as_active(walk, environment.prefix);
}

void activate_named(Walk& walk, const std::optional<std::string>& name) {
  if (!name) return walk.unfollowed("activates an environment that only the job can tell");
  if (!walk.is_sure) return walk.unfollowed("activates an environment under a condition that only the job can tell");
  if (const auto found = walk.setting.find_environment(*name)) return activate(walk, found->environment);
  walk.missing(*name, formatted("activates {}, which is no environment", shell_word(*name)));
}

void use_conda(Walk& walk, const Strings& command) {
  const std::string program(name_of(command[0]));
  const auto& verb = command[1];
  if (verb == "deactivate") walk.setting.deactivate("CONDA_PREFIX");
  if (is_among(verb, "create install update") || (verb == "env" && command.size() > 2 && command[2] != "list")) {
    walk.has_made_anything = true;
    walk.unfollowed(formatted("uses {} {}, which is not followed", program, verb));
  }
  if (verb != "activate") return;
  const auto word =
      std::find_if(command.begin() + 2, command.end(), [](const std::string& one) { return !one.starts_with('-'); });
  const auto name = word != command.end() ? if_known(*word) : "base";
  const bool is_set_up = walk.shell.has_conda || walk.shell.modules.has_conda() ||
                         walk.setting.variables.has(formatted("BASH_FUNC_{}%%", program));
  if (is_set_up || lack_conda(walk, program, name)) activate_named(walk, name);
}

std::optional<std::string> source(Walk& walk, Evaluator& evaluator, const Strings& command) {
  auto& shell = walk.shell;
  auto& variables = walk.setting.variables.values;
  const auto& typed = command[1];
  const auto name = name_of(typed);
  auto path = is_known(typed) ? locate_sourced(walk, typed) : std::nullopt;
  const bool exists = path && walk.files.exists(*path);
  const auto argument = command.size() > 2 ? if_known(command[2]) : "base";
  const auto prefix = parent_of(parent_of(path.value_or("")));
  if (is_among(name, "conda.sh mamba.sh micromamba.sh")) {
    if (path && !exists) walk.missing(*path, formatted("sources {}, which does not exist", *path));
    if (exists) variables["CONDA_EXE"] = tidy_path(*path + "/../../../bin/conda");
    shell.has_conda = shell.has_conda || !walk.has_failed;
  } else if (typed == "activate" && !exists) {
    if (!shell.has_base && !lack_conda(walk, "source", argument)) return std::nullopt;
    shell.has_conda = true;
    activate_named(walk, argument);
  } else if (!path) {
    walk.unfollowed("sources a file that only the job can tell");
  } else if (is_among(name, ".bashrc .bash_profile .profile .zshrc bashrc profile modules.sh lmod.sh z00_lmod.sh") ||
             path->ends_with("/init/bash")) {
    source_start_up(walk, evaluator, *path);
  } else if (!exists) {
    walk.missing(*path, formatted("sources {}, which does not exist", typed));
  } else if (name == "activate" && walk.files.exists(prefix + "/conda-meta")) {
    shell.has_conda = true;
    if (walk.files.exists(prefix + "/bin/conda")) variables["CONDA_EXE"] = prefix + "/bin/conda";
    activate_named(walk, command.size() > 2 ? argument : prefix);
  } else if (name == "activate" && !walk.is_sure) {
    activate_named(walk, prefix);
  } else if (path->contains("/etc/conda/activate.d/")) {
    apply_activation(walk.files, std::string(before(*path, "/etc/conda/")), walk.setting.variables);
  } else {
    return path;
  }
  return std::nullopt;
}

void finish_activation(Walk& walk, const std::string& prefix) {
  const auto named = if_known(walk.setting.variables["VIRTUAL_ENV"]).value_or("");
  const bool is_on_path = !named.empty() && contains(words(walk.setting.variables["PATH"], ":"), named + "/bin");
  if (is_on_path && !walk.files.exists(named))
    return walk.missing(named, formatted("activates an environment that was moved: it names {}, which does not exist",
                                         shell_word(named)));
  is_on_path ? count_as_active(walk, named) : activate_named(walk, prefix);
}

void start_shell(Walk& walk, Evaluator& evaluator, bool logs_in) {
  const auto always = path_in(walk.setting.variables["HOME"], ".zshenv");
  if (walk.interpreter == "zsh" && walk.files.exists(always)) source_start_up(walk, evaluator, always);
  if (!logs_in) return;
  source_start_up(walk, evaluator, "/etc/profile");
  for (const auto name : words(walk.interpreter == "zsh" ? ".zprofile" : ".bash_profile .bash_login .profile")) {
    if (const auto path = path_in(walk.setting.variables["HOME"], name); walk.files.exists(path))
      return source_start_up(walk, evaluator, path);
  }
}

void leave_environment_behind(Walk& walk) {
  auto& shell = walk.shell;
  auto& variables = walk.setting.variables;
  const bool has_modules = !variables["LOADEDMODULES"].empty() && shell.modules.exists();
  if (has_modules) shell.modules.run({"purge"}, variables);
  for (const auto* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) walk.setting.deactivate(name);
  std::size_t dropped = 0;
  for (const auto* name : {"LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH", "PYTHONHOME"})
    dropped += variables.values.erase(name);
  // Slurm logs in anew, which may bring some of them back.
  if (has_modules || dropped > 0) walk.blur("keeps your shell's modules and search paths from the job");
  shell.has_read_start_up = true;
  walk.doubt_python("--export keeps your shell's environment from the job");
}

}  // namespace gpuready
