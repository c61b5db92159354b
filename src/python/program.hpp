// What the user's own Python imports from its environment.
#pragma once

#include "facts/software.hpp"
#include "python/call.hpp"
#include "python/imports.hpp"

namespace gpuready {

// Its own modules are in `folder`, and are followed. With an empty one it has none.
Program program_in(Files& files, std::string_view source, const std::string& folder);
inline constexpr std::size_t largest_notebook_bytes = 64U << 20U;
// A .py file or a notebook.
Program program_at(Files& files, const std::string& path, bool has_own_folder = true);

struct CalledProgram {
  Program program;
  // The first on its import path.
  std::string folder;
};

// Of a Python that is started in `current_folder`.
CalledProgram program_called(Files& files, const PythonCall& call, const std::string& current_folder,
                             bool has_own_folder = true);
// Python's own words, also where the kernel takes them from a script's first line.
PythonCall python_call_of(Files& files, const std::string& program, const Strings& command);
// Both are run in one environment.
void add_program(Program& all, const Program& more);

}  // namespace gpuready
