// All that the rest of gpuready knows of a scheduler. Its folder in probes fills this in.
#pragma once

#include "model/destination.hpp"

namespace gpuready {

struct Context;
struct Finding;
struct Probe;
struct ScriptCase;

// What the directives of a script ask for, and what they do before its first line is read.
struct ScriptHeader {
  std::vector<JobRequest> requests;
  // Where the job starts, if not where it is submitted.
  std::string folder;
  // The line that keeps the user's variables from the job, or 0.
  int dropping_line = 0;
  Variables assignments;
  // Each job's folder, and the folders of its logs from there.
  std::vector<std::pair<std::string, Strings>> needed_folders;
};

// Lists of names are separated by spaces.
struct Scheduler {
  std::string title;
  // What a directive starts with.
  std::string_view marker;
  // What all its variables start with, and those of them that are recorded.
  std::string_view prefix;
  std::string_view variables;
  // Nothing outside one of its jobs.
  std::optional<Job> (*read_job)(const Variables&) = nullptr;
  ScriptHeader (*read_directives)(std::string_view script, const Variables&) = nullptr;
  // Commands that ask for one GPU: for a script, and for the command that follows.
  std::string_view submit_with_gpu;
  std::string_view start_with_gpu;

  // The rest is optional.

  // The option that keeps a job off a node, up to the node's name.
  std::string_view exclusion;
  // The variables that differ from task to task, those that name the user or a host, and one that every job has.
  std::string_view task_variables;
  std::string_view user_variables;
  std::string_view host_variables;
  std::string_view job_variable;
  // The variable for the folder in which a script was submitted.
  std::string_view folder_variable;
  // Reads its configuration, without asking a controller.
  bool (*counts_no_gpus)() = nullptr;
  // Asks what the cluster has.
  Probe (*probe)() = nullptr;
  // The kinds of GPU there that the question allows. Nothing if it is not about the cluster.
  std::optional<Destination> (*offers)(const Case&, const Question&) = nullptr;
  void (*rules)(const Context&, std::vector<Finding>&) = nullptr;
  void (*script_rules)(const ScriptCase&, std::vector<Finding>&) = nullptr;
};

}  // namespace gpuready
