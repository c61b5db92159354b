#pragma once

#include "python/interpreter.hpp"

namespace gpuready {

// `added` is a folder that a .pth file names, most often a project installed as editable.
enum class FolderSource : std::uint8_t { pythonpath, user_site, environment, system, added };

struct ImportFolder {
  std::string path;
  FolderSource source = FolderSource::environment;
  std::vector<FolderEntry> entries;

  // Packages are installed here, whereas the others may be any folder of a project.
  [[nodiscard]] bool is_site() const { return source != FolderSource::pythonpath && source != FolderSource::added; }
  [[nodiscard]] bool has(std::string_view name) const;
};

// sys.path as site.py would build it, without the standard library.
struct ImportPath {
  std::vector<ImportFolder> folders;
  // Packages that an editable install's finder serves, from name to folder. Python asks those finders last.
  std::map<std::string, std::string> editable;
  std::vector<BadPath> unreadable;
};

ImportPath read_import_path(Files& files, const Interpreter& interpreter);

}  // namespace gpuready
