#pragma once

#include "base/process.hpp"
#include "base/text.hpp"

namespace gpuready {

// One of Slurm's commands, from PATH. One that cannot be started has status 127.
Completion run_slurm(Strings command, const std::string& input = "",
                     std::optional<std::chrono::milliseconds> deadline = std::nullopt);

}  // namespace gpuready
