#pragma once

#include "facts/host.hpp"

namespace gpuready {

// The allow-listed variables of this process. No other is recorded.
Variables allowed_variables();
Variables allowed_among(const Variables& variables);

// Those of them that can change which files a program or environment uses.
Variables software_variables(const Variables& variables);

}  // namespace gpuready
