// Which Python a TARGET means, and where it would look for packages. Python is never started.
#pragma once

#include "base/files.hpp"
#include "facts/host.hpp"
#include "facts/software.hpp"

namespace gpuready {

struct Interpreter {
  // The parts that describe the interpreter itself are filled.
  Environment environment;
  // As they would be once the environment is activated.
  Variables variables;

  // "python3.11", "python3.13t".
  std::string library_name;
  bool uses_system_packages = true;
};

// From an environment's folder, or an interpreter in it. Nothing if the path is neither.
std::optional<Interpreter> interpreter_at(Files& files, const std::string& path, const Variables& variables);

// The activated environment, or else the `python` on PATH.
std::optional<Interpreter> active_interpreter(Files& files, const Variables& variables);

// The user's conda environments, and the venvs beside `prefix` and in the current folder, that have a top-level module.
Strings environments_with(Files& files, const std::string& module, const std::string& prefix,
                          const Variables& variables);
// By the name of a conda environment or a Jupyter kernel. The error completes "NAME ...".
std::expected<Interpreter, std::string> interpreter_named(Files& files, const std::string& name,
                                                          const Variables& variables);

// The environment that uv or pixi keeps in a project's folder.
std::optional<std::string> project_environment(Files& files, const std::string& folder);
// What would run a .py file or a notebook: the notebook's kernel, the activated environment, the project's, or
// `python`.
std::optional<Interpreter> interpreter_for_source(Files& files, const std::string& path, const Variables& variables);

}  // namespace gpuready
