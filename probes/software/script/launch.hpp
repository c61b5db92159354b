// The steps by which a script starts its software.
#pragma once

#include "probes/software/script/walk.hpp"

namespace gpuready {

// Makes the command's own changes to `walk.shell`, which the caller restores.
// For `bash -c TEXT`, it gives the text that is still to be followed.
std::optional<std::string> launch(Walk& walk, const ShellCommand& command);

void add_launch(Walk& walk, const std::string& target);

}  // namespace gpuready
