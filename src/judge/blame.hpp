// Who put a library on the search path, and how to take it off.
#pragma once

#include "judge/rules.hpp"

namespace gpuready {

// How a file that the real loader opened was found, as far as the environment tells.
LibraryChoice choice_behind(const Context& context, const std::string& path);

// "/opt/cuda/lib64 on LD_LIBRARY_PATH, from the module cuda/12.1".
std::string origin_text(const Context& context, const LibraryChoice& choice);

// Each takes away that one entry and leaves the rest.
Fixes fixes_without(const Context& context, const LibraryChoice& choice);

// "NAME=value", quoted as a shell would need it.
std::string assignment(const Context& context, const std::string& name);

// For a fault that the user cannot mend.
Fixes node_fixes(const Context& context, const std::string& for_the_admins);

// Takes a folder off Python's import path.
Fix unshadow(const Context& context, const Shadow& shadow);

}  // namespace gpuready
