// pip's and conda's commands, as an environment needs them spelled.
#pragma once

#include "judge/context.hpp"

namespace gpuready {

// `pip install` as this environment needs it spelled. The arguments are quoted here.
std::string pip_install(const Environment* environment, const Strings& arguments);
std::string pip_uninstall(const Environment* environment, const Strings& names);
std::string pip_reinstall(const Environment* environment, const std::string& pinned, const Strings& options = {});
std::string conda_install(const Subject& subject, const Strings& specifications,
                          const std::optional<Version>& cuda = std::nullopt);
// Up to its arguments. conda's packages may be those of a venv's base.
std::string conda_command(const Subject& subject, std::string_view verb);
// Wheels of two CUDA majors share their folders, so those of the old major go first.
std::string without_other_majors(const Subject& subject, int major, const std::string& install);

}  // namespace gpuready
