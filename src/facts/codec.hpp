// Facts as bytes for this same binary. They are not a stored format: only the build that wrote them can read them.
#pragma once

#include "facts/case.hpp"

namespace gpuready {

std::string encode(const Snapshot& snapshot);
// Overwrites the parts that were set, in the case's own launch too, and keeps the rest. Throws Damaged.
void decode_into(Case& seen, std::string_view bytes);

}  // namespace gpuready
