// NVIDIA's libraries and tools as a process gets them.
#pragma once

#include "facts/software.hpp"
#include "loader/process.hpp"
#include "python/inventory.hpp"

namespace gpuready {

// `inventory` is null outside a Python environment.
Component describe_component(Files& files, const Inventory* inventory, std::string_view id, LibraryChoice file);

// Adds each component loaded from `first` on. cuDNN opens its own parts, so those are loaded here too.
void add_components(Files& files, const Inventory* inventory, Process& process, std::size_t first, Package& package);
// add_components does this too.
void note_glibc_needs(const Process& process, std::size_t first, Package& package);

// Notes a part of one of its components that a wheel installed and that is gone.
void check_component_files(Objects& objects, const Inventory& inventory, Package& package);

// Notes whether a file compiles kernels with NVRTC, and what it asks for.
void note_runtime_compilation(const Linkage& linkage, Package& package);

// The libcuda that a process got, if a search path put it ahead of the node's own.
std::optional<DriverOverride> driver_override(Objects& objects, const LibraryChoice& choice);

// The device code in the other libraries that have been loaded from `first` on, whoever installed them.
void add_linked_kernels(const Process& process, std::size_t first, Package& package);

}  // namespace gpuready
