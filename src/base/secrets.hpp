#pragma once

#include <string>

namespace gpuready {

inline constexpr std::string_view secret_mask = "***";

// Masks what looks like a token, key or password: by the name that it is given, its place in a URL, or its own shape.
std::string without_secrets(std::string_view text);

}  // namespace gpuready
