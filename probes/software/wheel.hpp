#pragma once

#include "python/interpreter.hpp"

namespace gpuready {

// A wheel that is not installed. `destination` is where it would go, if an environment is active. Throws Damaged.
Software read_wheel(const std::string& path, const File& file, const std::optional<Interpreter>& destination);

}  // namespace gpuready
