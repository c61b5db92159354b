#pragma once

#include "base/text.hpp"

namespace gpuready {

// The candidate that a mistyped word most likely meant, if any is close.
std::optional<std::string> nearest(std::string_view word, const Strings& candidates);

}  // namespace gpuready
