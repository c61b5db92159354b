// Which cores and device go with a process.
#pragma once

#include "model/devices.hpp"

namespace gpuready {

// Where a device hangs, or null.
const Locality* locality_of(const Case& seen, const Device& device);

// What `map` shows: the visible devices, or else the cards that the topology or the bus has.
std::vector<Device> mapped_devices(const Case& seen);

// The devices that this process will use: a rank's own, or all.
std::vector<Device> own_devices(const std::vector<Device>& devices, const Job& job);

// The local ranks that get a device, when they are dealt out in turn. `device` is an element of `devices`.
std::vector<int> ranks_on(const Device& device, const std::vector<Device>& devices, int ranks);

// "0-15,32-47".
std::string ranges_text(const std::vector<int>& numbers);

}  // namespace gpuready
