// Installed packages that get in each other's way.
#pragma once

#include "python/inventory.hpp"

namespace gpuready {

// Packages in ~/.local or on PYTHONPATH that hide another version in the environment.
std::vector<Shadow> find_shadows(Files& files, const Inventory& inventory);

std::vector<LostPackage> find_lost_packages(const Inventory& inventory, const Strings& frameworks);

std::vector<BrokenPin> find_broken_pins(const Inventory& inventory, const Distribution& distribution);
// Distributions that wrote the same native file, such as nvidia-cudnn-cu12 and nvidia-cudnn-cu13. One for each pair.
std::vector<Overlap> find_overlaps(Files& files, const Inventory& inventory);

}  // namespace gpuready
