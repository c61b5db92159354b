#pragma once

#include "engine/observe.hpp"
#include "model/race.hpp"

namespace gpuready {

// Times the CPU and the first device that has passed the matmul, into the case. The error says why it could not.
std::expected<Race, std::string> hold_race(Order order, BenchOrder bench, Case& seen);

}  // namespace gpuready
