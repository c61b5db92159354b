// Writing files that others may be reading.
#pragma once

#include <sys/types.h>

#include <expected>
#include <string>
#include <string_view>

namespace gpuready {

// Readers see the old content or all of the new, whatever becomes of the writer, and any one of many writers wins.
// A device or a pipe is written in place. The error completes "PATH ...".
std::expected<void, std::string> replace_file(const std::string& path, std::string_view content, mode_t mode = 0666);

// The same without waiting for the disk, for what can be made again.
bool replace_scratch_file(const std::string& path, std::string_view content);

// Makes the folders of `relative` under a base that exists, for the user alone.
bool make_folders(const std::string& base, std::string_view relative);

}  // namespace gpuready
