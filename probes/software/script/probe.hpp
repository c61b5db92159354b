#pragma once

#include "collect/probe.hpp"

namespace gpuready {

// A quick look at a TARGET's name and first bytes.
bool is_job_script(const std::string& path);

// Reads request.script and follows its module loads, activations and exports. None of its text is run.
Probe script_probe();

}  // namespace gpuready
