// Which software a command starts. Nothing is run.
#pragma once

#include "base/files.hpp"
#include "collect/probe.hpp"

namespace gpuready {

enum class ProgramKind : std::uint8_t { python, own, system, script };

struct StartedProgram {
  ProgramKind kind = ProgramKind::script;
  // What to check: the program, or its Python environment. Empty if that was not found.
  std::string target;
  // For Python, the interpreter that is started.
  std::string python;
};

StartedProgram classify_program(Files& files, const std::string& path, const Variables& variables);

// How many words of a profiler, a debugger or a site's own wrapper stand before the Python that does the work.
std::size_t wrapper_length(Files& files, const Strings& command, const Variables& variables);

}  // namespace gpuready
