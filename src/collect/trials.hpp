// Sets devices the matmul, whatever their vendor.
#pragma once

#include <functional>

#include "collect/vendor_calls.hpp"

namespace gpuready {

// One launch: `blocks` copies of the product. All of `memory` goes to the device, and from `products` on comes back.
struct KernelLaunch {
  Precision precision = Precision::fp32;
  unsigned blocks = 0;
  std::span<std::byte> memory;
  // Where A, B, the products and the units start in it. The last two are poisoned.
  std::array<std::size_t, 4> offsets{};

  static constexpr unsigned threads_per_block = 256;
  [[nodiscard]] const char* kernel() const {
    return std::array{"matmul_fp32", "matmul_fp64", "matmul_tensor"}.at(static_cast<std::size_t>(precision));
  }
  [[nodiscard]] std::span<std::byte> output() const { return memory.subspan(offsets[2]); }
};

// Launches until every one of trial.units has answered, and adds the result. `width` is how many blocks fill the
// device.
void run_precision(Trial& trial, Precision precision, unsigned width,
                   const std::function<void(const KernelLaunch&)>& launch);

// The calls that CUDA and HIP have in the same shape.
struct ModuleCalls {
  Call<Handle*, Handle, const char*> get_function;
  Call<std::uint64_t*, std::size_t> allocate;
  Call<std::uint64_t> free_memory;
  Call<std::uint64_t, const void*, std::size_t> copy_to_device;
  Call<void*, std::uint64_t, std::size_t> copy_to_host;
  Call<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**, void**> launch;
  Call<> synchronize;
};

// FP32 and FP64 from a loaded module. Throws CallFailed.
void run_module(const Driver& driver, const ModuleCalls& calls, Handle module, unsigned width, Trial& trial,
                bool has_tensor_kernel = false);

// Runs each trial on a thread of its own, since making a context is nearly all of the time, and publishes each as it
// ends. `run` may throw CallFailed. `release` follows in any case, after the result is safe from a hang in it.
void run_trials(const std::string& probe, std::vector<Trial> trials, const std::vector<int>& withheld,
                Reporter& reporter, const std::function<void(Trial&, std::size_t)>& run,
                const std::function<void(std::size_t)>& release);

}  // namespace gpuready
