#pragma once

#include <vector>

#include "facts/observed.hpp"

namespace gpuready {

GPUREADY_ENUM(Precision, fp32, fp64, tensor)

struct WrongValue {
  // The multiprocessor or core that computed it, if it said.
  std::optional<std::uint32_t> unit;
  std::uint64_t expected_bits = 0;
  std::uint64_t seen_bits = 0;
  GPUREADY_FIELDS(unit, expected_bits, seen_bits)
};

struct MatmulResult {
  Precision precision = Precision::fp32;
  // Distinct multiprocessors or cores that ran it.
  int units_used = 0;
  std::uint64_t values = 0;
  std::uint64_t wrong_values = 0;
  // Wrong values that still held the poison.
  std::uint64_t unwritten_values = 0;
  std::optional<WrongValue> first_wrong;
  GPUREADY_FIELDS(precision, units_used, values, wrong_values, unwritten_values, first_wrong)
};

// The matmul on one device.
struct Trial {
  int device = 0;
  std::optional<int> tile;
  // Multiprocessors or cores, or 1 where a kernel cannot tell them apart.
  int units = 0;
  // The image that ran: "sm_90", "compute_30".
  std::string kernel;
  std::uint64_t seed = 0;
  std::vector<MatmulResult> results;
  // The call that stopped it.
  std::optional<Missing> error;
  GPUREADY_FIELDS(device, tile, units, kernel, seed, results, error)
};

}  // namespace gpuready
