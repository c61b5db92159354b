// The <NAME> that a template leaves to be filled in.
#pragma once

#include "base/text.hpp"

namespace gpuready {

inline constexpr std::string_view name_letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

// The length of the "<NAME>" that the text starts with, or 0. A redirection such as "<in >out" is none.
std::size_t slot_length(std::string_view text);

}  // namespace gpuready
