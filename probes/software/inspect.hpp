#pragma once

#include "facts/software.hpp"
#include "loader/objects.hpp"

namespace gpuready {

// A file that the user named. The error completes "FILE ...".
std::expected<InspectedFile, std::string> inspect_file(Files& files, const std::string& path);

// Adds every file under a folder that holds device code. Damaged and unreadable ones are noted, and the rest counted.
// Returns the executables that hold none.
std::vector<InspectedFile> inspect_folder(Files& files, const std::string& folder, SoftwareFacts& facts);

}  // namespace gpuready
