#pragma once

#include "cli/options.hpp"

namespace gpuready {

// Completes the options from files: the system's configuration, the user's, those named, and each --node.
// The error is "FILE:LINE: what is wrong".
std::expected<void, std::string> read_settings(Options& options);

}  // namespace gpuready
