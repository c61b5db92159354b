#include "base/paths.hpp"

#include <fnmatch.h>

#include "base/text.hpp"

namespace gpuready {

std::string_view name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string parent_of(std::string_view path) {
  const auto slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

std::string path_in(std::string_view folder, std::string_view name) {
  if (name.starts_with('/') || folder.empty()) return std::string(name);
  std::string path(folder);
  if (!path.ends_with('/')) path += '/';
  return path.append(name);
}

std::string tidy_path(std::string_view path) {
  const bool absolute = path.starts_with('/');
  Strings parts;
  for (const auto part : words(path, "/")) {
    if (part == ".." && !parts.empty() && parts.back() != "..") {
      parts.pop_back();
    } else if (part != "." && !(part == ".." && absolute)) {
      parts.emplace_back(part);
    }
  }
  if (absolute) return "/" + join(parts, "/");
  return parts.empty() ? "." : join(parts, "/");
}

bool is_under(std::string_view path, std::string_view folder) {
  if (folder.empty() || !path.starts_with(folder)) return false;
  return path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/';
}

std::string_view relative_to(std::string_view path, std::string_view folder) {
  if (!is_under(path, folder) || path.size() == folder.size()) return path;
  return path.substr(folder.size() + (folder.ends_with('/') ? 0 : 1));
}

bool matches(const std::string& pattern, std::string_view name) {
  return fnmatch(pattern.c_str(), std::string(name).c_str(), 0) == 0;
}

}  // namespace gpuready
