#include "model/race.hpp"

namespace gpuready {

Race race_of(const Case& seen, const std::optional<Device>& device, const std::vector<int>& sizes) {
  const auto timings = [&](const char* name) {
    return seen.node.timings.contains(name) ? std::optional(seen.node.timings.at(name)) : std::nullopt;
  };
  Race race{.device = device, .on_cpu = timings("cpu"), .on_device = timings("device")};
  for (const int size : sizes) {
    // A wrong result has no time worth showing.
    const auto row = [&](const std::optional<Timings>& side, bool is_tensor) -> std::optional<Timing> {
      for (const auto& timing : side ? side->rows : std::vector<Timing>{}) {
        if (timing.size == size && timing.is_right && (timing.precision != "FP32") == is_tensor) return timing;
      }
      return std::nullopt;
    };
    const auto& lap = race.laps.emplace_back(
        Lap{size, row(race.on_cpu, false), row(race.on_device, false), row(race.on_device, true)});
    race.pays_from = lap.speed_up(true) > 1 ? std::optional(race.pays_from.value_or(size)) : std::nullopt;
  }
  if (race.on_device && race.on_device->free_bytes) race.largest_fitting = largest_size(*race.on_device->free_bytes);
  return race;
}

}  // namespace gpuready
