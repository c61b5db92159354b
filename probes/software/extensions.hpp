#pragma once

#include "probes/software/frameworks/framework.hpp"

namespace gpuready {

// Checks every package in use that is no part of a framework. Returns those that hold device code, extend a
// framework or would not load, and counts the modules that were tried.
std::vector<Package> read_extensions(const Installation& installation, const std::vector<Framework>& frameworks,
                                     std::size_t& modules_checked);

// The framework whose libraries it needs, or nothing.
std::string_view framework_linked_by(const Object& object);

}  // namespace gpuready
