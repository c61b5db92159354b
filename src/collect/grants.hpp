#pragma once

#include "collect/probe.hpp"

namespace gpuready {

// One vendor's devices, as far as they bear on whose they are.
struct Reach {
  std::string mask_name;
  // For each visible device, its card's number in the node. Slurm counts by PCI address.
  std::vector<std::optional<int>> cards;
  // Whether this process can open cards beyond its grant, as it can without device cgroups.
  bool is_unconfined = false;
};

// The visible devices that are not known to be this job's, which must not be touched. They are published too.
std::vector<int> withhold_devices(const std::string& probe, const Reach& reach, const Request& request,
                                  Reporter& reporter);

// Whether there are more of a vendor's device files than were granted, and every one of them opens.
bool opens_beyond_grant(const std::vector<DeviceFile>& files, const Job& job);

}  // namespace gpuready
