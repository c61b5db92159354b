// Slurm's lists of nodes: "gpu[01-03,07],dgx01".
#pragma once

#include "base/text.hpp"

namespace gpuready {

// Nothing is expanded, so its size does not matter.
bool hostlist_has(std::string_view list, std::string_view name);
// The first 200,000.
Strings expand_hostlist(std::string_view list);

// Split on commas that are outside brackets and parentheses.
std::vector<std::string_view> split_outside_brackets(std::string_view text);

}  // namespace gpuready
