// What is known part of the way through a script, and how a step says what it could not follow.
#pragma once

#include "collect/probe.hpp"
#include "probes/software/script/modules.hpp"
#include "probes/software/script/setting.hpp"
#include "shell/evaluator.hpp"

namespace gpuready {

// What a subshell inherits and cannot pass back, beyond what the evaluator keeps.
struct Shell {
  ModuleSystem modules;
  bool is_python_known = true;
  bool is_module_path_own = false;
  bool has_conda = false;
  // conda's hook activates base, and with that `activate` is on PATH.
  bool has_base = false;
  bool has_read_start_up = false;
  // It was started by `bash -c`.
  bool is_inner = false;

  // Why the Python on PATH may not be the job's, unless the script puts another before `doubted_path`.
  std::string python_doubt;
  std::string doubted_path;
};

struct Walk {
  Files& files;
  Reporter& reporter;
  ScriptFacts& facts;
  // Of the current command. `with_setting` keeps it in step with the evaluator.
  Setting setting;
  Shell shell;

  std::string interpreter;
  int line = 0;
  // The current command is sure to run.
  bool is_sure = true;
  // It has || and another way after it, so a failure only sets `has_failed`.
  bool has_fallback = false;
  bool has_failed = false;
  // It has ||, and the script goes on after that.
  bool may_fail = false;
  // Something was noted of it.
  bool has_doubt = false;
  int module_commands = 0;
  std::string activated;
  // Something that need not be in the environment that was last activated, such as a container.
  bool starts_other_software = false;
  // Those in which the job installs something, by their prefixes.
  Strings changed_environments;

  // An earlier command may have made anything. Otherwise only these were, where "*" stands for what is unknown.
  bool has_made_anything = false;
  Strings made_files;
  Strings made_folders;

  // Lets the work read and change the variables that the shell exports.
  void with_setting(Evaluator& evaluator, const std::function<void()>& work);
  [[nodiscard]] std::string prefix() const {
    return std::string(setting.variables[setting.variables.has("VIRTUAL_ENV") ? "VIRTUAL_ENV" : "CONDA_PREFIX"]);
  }

  void note(StepProblem problem);
  // The libraries that will be found are in doubt from here on.
  void blur(std::string what);
  // So is which Python will run.
  void unfollowed(std::string what);
  void doubt_python(std::string why);
  // Whether the script itself deals with this step's failure.
  bool falls_back() { return has_failed = has_fallback; }
  void missing(const std::string& path, std::string what);

  static void note_made(std::string_view path, Strings& list);
  [[nodiscard]] bool may_have_made(std::string_view path, const Strings& list) const;
};

}  // namespace gpuready
