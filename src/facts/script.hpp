// A job script, and what was learned by following it.
#pragma once

#include "facts/host.hpp"
#include "facts/software.hpp"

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
  // By target.
  std::map<std::string, Program> programs;
  GPUREADY_FIELDS(targets, variables, modules, container, folder, line, programs)
};

// What a script asks of its scheduler, for a whole job or for one part of it.
struct JobRequest {
  std::string partition;
  int nodes = 1;
  // On each node, unless it `counts_all_nodes`.
  int gpus = 0;
  bool counts_all_nodes = false;
  std::string gpu_type;
  Strings features;
  bool is_exclusive = false;
  // Those of the scheduler's own options that choose its nodes.
  std::map<std::string, std::string> options;
  GPUREADY_FIELDS(partition, nodes, gpus, counts_all_nodes, gpu_type, features, is_exclusive, options)
};

// Scripts hold secrets, so a report keeps only what is down to `is_uncertain`.
struct ScriptFacts {
  std::string path;
  std::string scheduler;
  std::vector<JobRequest> requests;
  // Why there is no text. It completes "PATH ...".
  std::string unreadable;
  // A step that was not followed may have changed the search paths.
  bool is_uncertain = false;
  std::optional<std::string> text;
  std::vector<StepProblem> problems;
  std::vector<SoftwareStart> launches;
  // The first line names sh or dash, and that is not bash here.
  bool is_dash = false;
  // Of those that the directives name.
  Strings missing_folders;
  // For `job`: the environment that was asked for, and the lines that activate it.
  std::string prefix;
  Strings activation;
  GPUREADY_FIELDS(path, scheduler, requests, unreadable, is_uncertain, text, problems, launches, is_dash,
                  missing_folders, prefix, activation)
};

}  // namespace gpuready
