// Native programs and libraries, outside Python.
#pragma once

#include "probes/software/components.hpp"
#include "python/usage.hpp"

namespace gpuready {

// Starts a program, or opens a library, in a process of its own. Nothing if the file is neither, or is for another CPU.
std::optional<std::pair<Process, Opened>> load_alone(const LoaderSystem& system, const std::string& path);

// One file with all that it loads.
Package read_program(const LoaderSystem& system, const InspectedFile& file, std::vector<DriverOverride>& overrides);

// conda packages that are built with CUDA and are not Python's: GROMACS, OpenMM's plugins, llama.cpp.
std::vector<Package> read_conda_programs(const LoaderSystem& system, const Inventory& inventory, const Usage& usage,
                                         const std::string& prefix);

}  // namespace gpuready
