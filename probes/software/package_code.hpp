#pragma once

#include <span>

#include "facts/software.hpp"
#include "loader/objects.hpp"

namespace gpuready {

// Reads the device code of every file that the packages list, side by side. A damaged file becomes a problem.
void read_listed_code(Objects& objects, std::span<Package> packages);

}  // namespace gpuready
