#pragma once

#include "probes/software/frameworks/framework.hpp"

namespace gpuready {

// Checks every installed package that is no part of a framework. Returns those that hold device code, extend a
// framework or would not load, and counts the modules that were tried.
std::vector<Package> read_extensions(const Installation& installation, const std::vector<Framework>& frameworks,
                                     std::size_t& modules_checked);

}  // namespace gpuready
