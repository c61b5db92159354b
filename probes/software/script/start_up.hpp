// What a shell's start-up file, with those that it sources, does about conda in a batch shell.
#pragma once

#include "probes/software/script/shell_state.hpp"

namespace gpuready {

struct StartUp {
  bool sets_up_conda = false;
  // conda's hook does too, since by default it activates base.
  bool activates = false;
};

StartUp read_start_up(Files& files, const ShellState& state, const std::string& path);

}  // namespace gpuready
