// Times products of random matrices, wherever they are computed.
#pragma once

#include <bit>

#include "collect/trials.hpp"

namespace gpuready {

// Addresses of n x n row-major matrices.
struct Product {
  unsigned size = 0;
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  std::uint64_t c = 0;

  [[nodiscard]] unsigned tiles() const { return (size + 63) / 64; }
};

inline float* floats_at(std::uint64_t address) { return std::bit_cast<float*>(address); }

struct Contender {
  std::string precision;
  // Returns when the product is complete.
  std::function<void(const Product&)> multiply;
};

// All of these may throw CallFailed.
struct DeviceMemory {
  std::function<std::uint64_t(std::size_t bytes)> allocate;
  std::function<void(std::uint64_t)> release;
  std::function<void(std::uint64_t, std::span<const float>)> upload;
  std::function<void(std::span<float>, std::uint64_t)> download;
};

// Publishes `timings` under `name` as each row is added. `memory` is null for the CPU. Nothing is allocated if a size
// does not fit in timings.free_bytes.
void time_products(const std::string& name, Timings timings, const DeviceMemory* memory,
                   const std::vector<Contender>& contenders, const BenchOrder& order, Reporter& reporter);

// Publishes a CallFailed as the end of the device's timings.
void reporting_failure(Reporter& reporter, const std::function<void()>& work);

// For CUDA and HIP.
DeviceMemory memory_of(const Driver& driver, const ModuleCalls& calls);
Contender own_kernel(const Driver& driver, const ModuleCalls& calls, Handle module);

// The files that match any of the patterns in the order's folders, and then the bare names, for the loader to find.
Strings library_candidates(const BenchOrder& order, const Strings& patterns, const Strings& names);

}  // namespace gpuready
