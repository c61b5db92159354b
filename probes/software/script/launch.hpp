// The steps by which a script starts its software.
#pragma once

#include "probes/software/script/walk.hpp"

namespace gpuready {

// Makes the command's own changes to `walk.shell`, which the caller restores.
void launch(Walk& walk, Evaluator& evaluator, const Strings& command);

void add_launch(Walk& walk, const std::string& target, const std::optional<Program>& program = std::nullopt);

}  // namespace gpuready
