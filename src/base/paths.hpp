// Paths as text. Nothing here touches the disk.
#pragma once

#include <string>
#include <string_view>

namespace gpuready {

std::string_view name_of(std::string_view path);
std::string parent_of(std::string_view path);
// An absolute name replaces the folder.
std::string path_in(std::string_view folder, std::string_view name);
// Without ".", ".." or a closing slash. Across a symlink the result can name another file than the input.
std::string tidy_path(std::string_view path);
bool is_under(std::string_view path, std::string_view folder);
// The path without the folder, if it is under it.
std::string_view relative_to(std::string_view path, std::string_view folder);
// Shell-style matching; * also matches a slash.
bool matches(const std::string& pattern, std::string_view name);

}  // namespace gpuready
