#include "probes/software/script/setup.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "probes/software/python/activation.hpp"
#include "probes/software/script/start_up.hpp"

namespace gpuready {
namespace {

constexpr std::size_t largest_sourced_bytes = 16U << 10U;

std::string line_that_sets_up(const Walk& walk, std::string_view program) {
  const auto root = walk.shell.state.conda_root();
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
  const auto& state = walk.shell.state;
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

void source_start_up(Walk& walk, const std::string& path) {
  auto& shell = walk.shell;
  const auto found = read_start_up(walk.files, shell.state, path);
  shell.has_read_start_up = true;
  // ~/.bashrc did not give this shell its conda, or else these are not the cluster's files.
  const auto& variables = shell.state.variables;
  const bool is_unexplained =
      (variables.has("CONDA_SHLVL") || shell.state.conda_root().empty()) &&
      !walk.files.text(path_in(variables["HOME"], ".bashrc"), largest_sourced_bytes * 4).contains("conda initialize");
  shell.has_conda = shell.has_conda || found.sets_up_conda || is_unexplained;
  shell.has_base = shell.has_base || found.activates;
  if (found.activates) walk.doubt_python(formatted("{} may have activated another environment", name_of(path)));
}

// The shell looks on PATH first.
std::optional<std::string> locate_sourced(Walk& walk, const std::string& typed) {
  for (const auto folder : words(typed.contains('/') ? "" : walk.shell.state.variables["PATH"], ":")) {
    auto path = path_in(folder, typed);
    if (walk.files.exists(path) && !walk.files.is_folder(path)) return path;
  }
  return walk.shell.state.locate(typed);
}

}  // namespace

void use_modules(Walk& walk, const ShellCommand& command) {
  auto& shell = walk.shell;
  auto arguments = shell.state.expand(std::span(command.words).subspan(1));
  if (!arguments) return walk.unfollowed("names a module that only the job can tell");
  const bool is_forced = contains(*arguments, "--force");
  std::erase_if(*arguments, [](const auto& word) { return word.starts_with("--") || is_among(word, "-q -s -f -t"); });
  if (arguments->empty() ||
      is_among(arguments->front(), "list li avail av show display help spider whatis is-loaded is-avail save"))
    return;
  shell.is_module_path_own = shell.is_module_path_own || is_among(arguments->front(), "use unuse");
  const bool has_verb =
      is_among(arguments->front(), "load add try-load unload rm del purge swap switch reset restore use unuse");
  if (!has_verb && command.name() == "ml") arguments->insert(arguments->begin(), "load");
  const auto is_odd = [](const std::string& word) {
    return word.find_first_of("/.-") == 0 || word.contains("..") || shell_word(word) != word;
  };
  if (shell.is_module_path_own || std::ranges::any_of(*arguments, is_odd) || (!has_verb && command.name() != "ml"))
    return walk.unfollowed("uses modules beyond the names on your MODULEPATH, which are not run");
  if (!shell.modules.exists()) return walk.unfollowed("needs a module system, and this shell has none");
  if (!walk.is_sure || ++walk.module_commands > 64)
    return walk.unfollowed("changes modules in a way that only the job can tell");
  if (is_forced) arguments->insert(arguments->begin(), "--force");
  walk.reporter.step("module " + join(*arguments, " "));
  const auto outcome = shell.modules.run(*arguments, shell.state.variables);
  if (!outcome) return walk.unfollowed("needs the module system, which could not be started");
  if (outcome->succeeded || (!walk.facts.is_uncertain && walk.falls_back())) return;
  const auto what = formatted("fails: module {}", join(*arguments, " "));
  if (walk.facts.is_uncertain || command.ending == "||") return walk.unfollowed(what);
  walk.note({.fault = StepFault::module_failed,
             .what = what,
             .evidence = outcome->message,
             .may_survive = !is_among(arguments->front(), "load add swap switch restore")});
  walk.facts.is_uncertain = true;
  shell.is_python_known = false;
}

void activate(Walk& walk, const Environment& environment) {
  walk.shell.state.activate(environment);
  walk.activated = environment.prefix;
  walk.shell.is_python_known = !contains(walk.changed_environments, environment.prefix);
  walk.shell.python_doubt.clear();
}

void activate_named(Walk& walk, const std::optional<std::string>& name) {
  if (!name || !walk.is_sure) return walk.unfollowed("activates an environment that only the job can tell");
  if (const auto found = walk.shell.state.find_environment(*name)) return activate(walk, found->environment);
  walk.missing(*name, formatted("activates {}, which is no environment", shell_word(*name)));
}

void use_conda(Walk& walk, std::string_view program, std::span<const ShellWord> arguments) {
  auto& shell = walk.shell;
  const auto& verb = arguments.front().text;
  if (verb == "deactivate") shell.state.deactivate("CONDA_PREFIX");
  if (is_among(verb, "create install update") ||
      (verb == "env" && arguments.size() > 1 && arguments[1].text != "list")) {
    walk.has_made_anything = true;
    walk.unfollowed(formatted("uses {} {}, which is not followed", program, verb));
  }
  if (verb != "activate") return;
  const auto word = std::ranges::find_if(arguments.begin() + 1, arguments.end(),
                                         [](const ShellWord& one) { return !one.text.starts_with('-'); });
  const auto name = word != arguments.end() ? shell.state.expand(*word) : "base";
  const bool is_set_up =
      shell.has_conda || shell.modules.has_conda() || shell.state.variables.has(formatted("BASH_FUNC_{}%%", program));
  if (is_set_up || lack_conda(walk, program, name)) activate_named(walk, name);
}

std::optional<std::string> source(Walk& walk, std::span<const ShellWord> arguments) {
  auto& shell = walk.shell;
  auto& state = shell.state;
  const auto typed = state.expand(arguments.front());
  const auto name = name_of(typed ? *typed : arguments.front().text);
  const auto path = typed ? locate_sourced(walk, *typed) : std::nullopt;
  const bool exists = path && walk.files.exists(*path);
  const auto argument = arguments.size() > 1 ? state.expand(arguments[1]) : "base";
  if (is_among(name, "conda.sh mamba.sh micromamba.sh")) {
    if (path && !exists) walk.missing(*path, formatted("sources {}, which does not exist", *path));
    if (exists) state.variables.values["CONDA_EXE"] = tidy_path(*path + "/../../../bin/conda");
    shell.has_conda = shell.has_conda || !walk.has_failed;
  } else if (typed == "activate" && !exists) {
    if (!shell.has_base && !lack_conda(walk, "source", argument)) return std::nullopt;
    shell.has_conda = true;
    activate_named(walk, argument);
  } else if (!path) {
    walk.unfollowed("sources a file that only the job can tell");
  } else if (is_among(name, ".bashrc .bash_profile .profile .zshrc bashrc profile modules.sh lmod.sh z00_lmod.sh") ||
             path->ends_with("/init/bash")) {
    source_start_up(walk, *path);
  } else if (!exists) {
    walk.missing(*path, formatted("sources {}, which does not exist", *typed));
  } else if (name == "activate") {
    const auto prefix = parent_of(parent_of(*path));
    const bool is_conda = walk.files.exists(prefix + "/conda-meta");
    shell.has_conda = shell.has_conda || is_conda;
    if (is_conda && walk.files.exists(prefix + "/bin/conda"))
      state.variables.values["CONDA_EXE"] = prefix + "/bin/conda";
    activate_named(walk, is_conda && arguments.size() > 1 ? argument : prefix);
  } else if (path->contains("/etc/conda/activate.d/")) {
    apply_activation(walk.files, std::string(before(*path, "/etc/conda/")), state.variables);
  } else if (auto text = walk.files.text(*path, largest_sourced_bytes); text.size() + 1 < largest_sourced_bytes) {
    return text;
  } else {
    walk.unfollowed(formatted("sources {}, which is too long to follow", *typed));
  }
  return std::nullopt;
}

void start_shell(Walk& walk, bool logs_in) {
  const auto always = path_in(walk.shell.state.variables["HOME"], ".zshenv");
  if (walk.interpreter == "zsh" && walk.files.exists(always)) source_start_up(walk, always);
  if (!logs_in) return;
  source_start_up(walk, "/etc/profile");
  for (const auto name : words(walk.interpreter == "zsh" ? ".zprofile" : ".bash_profile .bash_login .profile")) {
    if (const auto path = path_in(walk.shell.state.variables["HOME"], name); walk.files.exists(path))
      return source_start_up(walk, path);
  }
}

void leave_environment_behind(Walk& walk) {
  auto& shell = walk.shell;
  auto& variables = shell.state.variables;
  const bool has_modules = !variables["LOADEDMODULES"].empty() && shell.modules.exists();
  if (has_modules) shell.modules.run({"purge"}, variables);
  for (const auto* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) shell.state.deactivate(name);
  std::size_t dropped = 0;
  for (const auto* name : {"LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH", "PYTHONHOME"})
    dropped += variables.values.erase(name);
  // Slurm logs in anew, which may bring some of them back.
  if (has_modules || dropped > 0) walk.blur("keeps your shell's modules and search paths from the job");
  shell.has_read_start_up = true;
  walk.doubt_python("--export keeps your shell's environment from the job");
}

}  // namespace gpuready
