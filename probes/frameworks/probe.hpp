#pragma once

#include "collect/probe.hpp"

namespace gpuready {

bool has_framework_trial(std::string_view package);

// Runs a framework in the environment's Python. Without `on_devices`, every GPU is hidden from it.
// With no package, it only tries the imports.
Probe framework_probe(const std::string& name, const Environment& environment, const std::string& package,
                      bool on_devices, const Strings& imports = {});

}  // namespace gpuready
