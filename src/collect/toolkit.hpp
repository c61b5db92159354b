#pragma once

#include "base/files.hpp"
#include "base/version.hpp"

namespace gpuready {

// The version of the CUDA toolkit in a folder, from whichever of its files tells.
std::optional<Version> toolkit_version(Files& files, const std::string& folder);

}  // namespace gpuready
