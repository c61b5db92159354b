// A job script, and what was learned by following it. Scripts hold secrets, so none of this is part of a JSON report.
#pragma once

#include "facts/host.hpp"

namespace gpuready {

GPUREADY_ENUM(StepFault, unfollowed, module_failed, conda_not_set_up, missing, interpreter_missing, syntax)

struct StepProblem {
  StepFault fault = StepFault::unfollowed;
  int line = 0;
  // Completes "line N ...".
  std::string what;
  std::string evidence;
  // Where there is more to say than for any fault of its kind.
  std::string fix;
  // The job may come through all the same.
  bool may_survive = false;
  GPUREADY_FIELDS(fault, line, what, evidence, fix, may_survive)
};

// Software that the script starts, and the variables that it would then have.
struct SoftwareStart {
  Strings targets;
  Variables variables;
  std::vector<Module> modules;
  // In place of targets: a whole `apptainer exec`, and the folder and line from which it starts.
  Strings container;
  std::string folder;
  int line = 0;
  GPUREADY_FIELDS(targets, variables, modules, container, folder, line)
};

struct ScriptFacts {
  std::string path;
  std::string text;
  // Why there is no text. It completes "PATH ...".
  std::string unreadable;
  std::vector<StepProblem> problems;
  std::vector<SoftwareStart> launches;
  // A step that was not followed may have changed the search paths.
  bool is_uncertain = false;
  // The first line names sh or dash, and that is not bash here.
  bool is_dash = false;
  // Of those that the directives name.
  Strings missing_folders;
  // For `job`: the environment that was asked for, and the lines that activate it.
  std::string prefix;
  Strings activation;
  GPUREADY_FIELDS(path, text, unreadable, problems, launches, is_uncertain, is_dash, missing_folders, prefix,
                  activation)
};

}  // namespace gpuready
