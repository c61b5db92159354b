// Packages that ship one library for each CUDA version and pick one at run time.
#pragma once

#include "probes/software/frameworks/framework.hpp"

namespace gpuready {

// The native files of a distribution that this environment could load. `cuda` is that of its main framework.
// Sets absent_variant if the one that would be picked is not there.
Strings files_in_use(const Installation& installation, const Distribution& distribution,
                     const std::optional<Version>& cuda, Package& package);

}  // namespace gpuready
