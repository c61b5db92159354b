// Whether device code runs on a GPU under a driver.
#pragma once

#include "facts/device_code.hpp"
#include "model/cuda_driver.hpp"

namespace gpuready {

// From best to worst. `partial` and `no_code` describe files, never one part.
enum class Fit : std::uint8_t { no_code, native, jit, unknown, partial, none };

// How the parts of a file add up to a verdict.
enum class Weighing : std::uint8_t {
  // Any kernel may be launched, so every part counts.
  every_kernel,
  // The package picks kernels by capability, so those for other GPUs do not count where it has its own.
  chosen_kernels,
  // NVIDIA's libraries hold separate kernels for each GPU, so a fair share of the bytes is enough.
  share_of_bytes,
};

struct CodeFit {
  Fit fit = Fit::no_code;
  // The entry that most of the usable code would use.
  std::optional<CodeEntry> chosen;
  // The driver's error for what is unusable, and the entry that came closest.
  int error = 0;
  std::optional<CodeEntry> refused;
  std::uint64_t parts = 0;
  std::uint64_t unusable = 0;
  std::uint64_t by_jit = 0;
  // The oldest driver that can decompress or compile what would be used.
  std::optional<Version> needs_driver;
};

CodeFit fit_code(const DeviceCode& code, Capability gpu, const CudaDriver& driver,
                 Weighing weighing = Weighing::every_kernel);

// The toolkit that built it, or at least its major, from its cubins or else its PTX.
std::optional<Version> toolkit_of(const DeviceCode& code);

// "sm_90a", "compute_80".
std::optional<CodeEntry> parse_architecture(std::string_view text);

}  // namespace gpuready
