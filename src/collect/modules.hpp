#pragma once

#include "base/files.hpp"
#include "facts/host.hpp"

namespace gpuready {

// The modules loaded by Lmod or Environment Modules. Modulefiles are read as text, never run.
std::vector<Module> read_modules(Files& files, const Variables& variables);

}  // namespace gpuready
