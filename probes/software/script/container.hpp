// A script's `apptainer exec`, cut down to a call that only looks.
#pragma once

#include "facts/script.hpp"
#include "probes/software/script/setting.hpp"

namespace gpuready {

struct ContainerStep {
  // Nothing if it cannot be entered as the job would enter it.
  std::optional<SoftwareStart> start;
  // Why not, or else what was left out. It completes "line N ...".
  std::string doubt;
  std::string fix;
};

// Apptainer is taken from `own_path`, so that the script does not choose the program that runs.
ContainerStep follow_container(Files& files, const Setting& setting, const Strings& typed, std::string_view own_path);

}  // namespace gpuready
