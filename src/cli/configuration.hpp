#pragma once

#include <expected>

#include "model/site.hpp"

namespace gpuready {

// The system's files, the user's, and then those named. The error is "FILE:LINE: what is wrong".
std::expected<SiteSettings, std::string> read_configuration(const Strings& named);

}  // namespace gpuready
