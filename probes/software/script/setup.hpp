// The steps by which a script chooses its software: modules, conda and sourced files.
#pragma once

#include "probes/software/script/walk.hpp"

namespace gpuready {

void use_modules(Walk& walk, const Strings& command);
void use_conda(Walk& walk, const Strings& command);
void activate(Walk& walk, const Environment& environment);
void activate_named(Walk& walk, const std::optional<std::string>& name);

// The file's path, where that is still to be followed.
std::optional<std::string> source(Walk& walk, Evaluator& evaluator, const Strings& command);
// After an environment's own `activate` has been followed.
void finish_activation(Walk& walk, const std::string& prefix);

// Reads the start-up files that a new shell would.
void start_shell(Walk& walk, Evaluator& evaluator, bool logs_in);
// With --export=NONE, or a list without ALL.
void leave_environment_behind(Walk& walk);

}  // namespace gpuready
