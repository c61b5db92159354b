// What `gpuready bench` measured.
#pragma once

#include <algorithm>
#include <cmath>

#include "facts/host.hpp"

namespace gpuready {

struct Timing {
  int size = 0;
  // "FP32", or on tensor cores "TF32" or "FP16".
  std::string precision;
  // Medians.
  double seconds = 0;
  double transfer_seconds = 0;
  int repeats = 0;
  bool is_right = false;
  GPUREADY_FIELDS(size, precision, seconds, transfer_seconds, repeats, is_right)

  [[nodiscard]] double teraflops() const { return 2e-12 * size * size * size / seconds; }
};

struct Timings {
  // "OpenBLAS 0.3.28". Empty for gpuready's own code.
  std::string library;
  // The library's file, or what the built-in code is.
  std::string source;
  // Why a library that was found was not used.
  std::string remark;
  int threads = 0;
  std::optional<std::uint64_t> free_bytes;
  std::vector<Timing> rows;
  std::optional<Missing> error;
  GPUREADY_FIELDS(library, source, remark, threads, free_bytes, rows, error)
};

// Three FP32 matrices, with room left for a library's own needs.
inline int largest_size(std::uint64_t bytes) {
  const auto room = bytes - std::min<std::uint64_t>(bytes / 8, 512U << 20U);
  return static_cast<int>(std::sqrt(static_cast<double>(room) / 12));
}

}  // namespace gpuready
