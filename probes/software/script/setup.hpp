// The steps by which a script chooses its software: modules, conda and sourced files.
#pragma once

#include "probes/software/script/walk.hpp"

namespace gpuready {

void use_modules(Walk& walk, const ShellCommand& command);
void use_conda(Walk& walk, std::string_view program, std::span<const ShellWord> arguments);
void activate(Walk& walk, const Environment& environment);
void activate_named(Walk& walk, const std::optional<std::string>& name);
// The file's text, where that is still to be followed.
std::optional<std::string> source(Walk& walk, std::span<const ShellWord> arguments);
// Reads the start-up files that a new shell would.
void start_shell(Walk& walk, bool logs_in);
// With --export=NONE, or a list without ALL.
void leave_environment_behind(Walk& walk);

}  // namespace gpuready
