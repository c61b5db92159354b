#pragma once

#include "base/files.hpp"
#include "base/text.hpp"

namespace gpuready {

// The top-level modules that a Python command is sure to import: by -m or -c, and in the unindented lines of its
// scripts and of the modules beside them. `program` is the path of the first word.
Strings imports_of(Files& files, const std::string& program, const Strings& command);

}  // namespace gpuready
