// What Python source imports, as far as its text tells. Nothing is run.
#pragma once

#include "base/files.hpp"
#include "base/text.hpp"

namespace gpuready {

struct ProgramImports {
  // As CommandFacts has them. The program's own modules are followed, and left out.
  Strings sure;
  Strings possible;
  // The top-level modules of those sure ones that come before any line that may add to the import path.
  Strings leading;
};

// `source` is the program's text. Its own modules are in `folder`; with an empty one it has none.
ProgramImports imports_of(Files& files, std::string_view source, const std::string& folder);

// The start of a file that the user named. Empty unless it is a regular file.
std::string read_source(Files& files, const std::string& path);

enum class Reached : std::uint8_t { never, possibly, surely };

// Whether importing a package imports that compiled module of it. Only the folders on the way to it are read.
Reached package_reaches(Files& files, const std::string& package_folder, const std::string& module_path);

}  // namespace gpuready
