#pragma once

#include "collect/probe.hpp"

namespace gpuready {

// Has the command's own interpreter do what the plan says, or the real loader load its program. The command itself is
// not run.
Probe rehearsal_probe(const CommandFacts& command, const RehearsalPlan& plan);

// Variables that keep a framework from taking all of a GPU's memory, or from keeping kernels in the home folder.
std::map<std::string, std::optional<std::string>> modest_framework_settings();

}  // namespace gpuready
