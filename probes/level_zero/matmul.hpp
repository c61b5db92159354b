#pragma once

#include "probes/level_zero/api.hpp"

namespace gpuready::ze {

struct Tile {
  Handle driver = nullptr;
  Handle device = nullptr;
  // Xe-cores: how many groups fill it.
  unsigned width = 1;
};

// FP32, and FP64 where the tile has it. Throws CallFailed. What it creates is freed when the worker ends: Level Zero
// has no exclusive mode that would make that matter sooner.
void run_matmul(const Driver& driver, const Tile& tile, Trial& trial);

// Throws CallFailed.
void time_tile(const Driver& driver, const Tile& tile, const BenchOrder& order, Reporter& reporter);

}  // namespace gpuready::ze
