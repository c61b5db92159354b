#pragma once

#include <functional>

#include "loader/objects.hpp"

namespace gpuready {

// The module among these that was built against NumPy 1, or nothing. A package is built against one NumPy, so the
// first module that uses its C interface decides. Large modules are read only if `is_likely_user` says so.
std::string find_numpy1_module(Objects& objects, Strings modules, const std::function<bool()>& is_likely_user);

}  // namespace gpuready
