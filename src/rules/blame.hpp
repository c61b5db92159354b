// Who put a library on the search path, and how to take it off.
#pragma once

#include "rules/rules.hpp"

namespace gpuready {

// How a file that the real loader opened was found, as far as the environment tells.
LibraryChoice choice_behind(const Case& context, const std::string& path);

// "/opt/cuda/lib64 on LD_LIBRARY_PATH, from the module cuda/12.1".
std::string origin_text(const Case& context, const LibraryChoice& choice);

// Each takes away that one entry and leaves the rest.
Fixes fixes_without(const Case& context, const LibraryChoice& choice);

// "NAME=value", quoted as a shell would need it.
std::string assignment(const Case& context, const std::string& name);

// For a fault that the user cannot mend.
Fixes node_fixes(const Case& context, const std::string& for_the_admins);

}  // namespace gpuready
