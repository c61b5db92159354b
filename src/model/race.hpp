// The CPU's timings beside the device's.
#pragma once

#include "model/devices.hpp"

namespace gpuready {

struct Lap {
  int size = 0;
  std::optional<Timing> cpu;
  std::optional<Timing> device;
  std::optional<Timing> tensor;

  [[nodiscard]] std::optional<double> speed_up(bool with_transfer) const {
    if (!cpu || !device) return std::nullopt;
    return cpu->seconds / (device->seconds + (with_transfer ? device->transfer_seconds : 0));
  }
};

struct Race {
  std::optional<Device> device;
  std::optional<Timings> on_cpu;
  std::optional<Timings> on_device;
  std::vector<Lap> laps;
  // The smallest size from which the device wins at every larger one, with its copies counted.
  std::optional<int> pays_from;
  std::optional<int> largest_fitting;
};

Race race_of(const Case& seen, const std::optional<Device>& device, const std::vector<int>& sizes);

}  // namespace gpuready
