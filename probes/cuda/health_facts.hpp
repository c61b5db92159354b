#pragma once

#include "facts/host.hpp"
#include "facts/observed.hpp"

namespace gpuready {

struct GpuProcess {
  std::uint32_t id = 0;
  std::optional<std::uint64_t> memory_bytes;
  bool is_own = false;
  GPUREADY_FIELDS(id, memory_bytes, is_own)
};

// What NVML tells an ordinary user. Whatever a GPU or its driver does not support is unset.
struct GpuHealth {
  // CUDA's number for it. Unset where CUDA did not start.
  std::optional<int> device;
  // 15 if the GPU is lost, 16 if it needs a reset, and 999 if NVML cannot open it where CUDA did not start.
  std::optional<int> error;
  // Since the driver was loaded.
  std::optional<std::uint64_t> uncorrected_errors;
  std::optional<bool> remap_pending;
  std::optional<bool> remap_failed;
  std::optional<bool> retirement_pending;
  std::optional<unsigned> recovery_action;
  std::optional<bool> has_mig;
  // 1 not started, 2 in progress, 3 complete.
  std::optional<int> fabric_state;
  // NVML's error, if joining the fabric has ended with one.
  std::optional<int> fabric_error;
  // Before the matmul made its own.
  std::optional<std::vector<GpuProcess>> processes;
  // The rest is read straight after the matmul, while the GPU is awake. The reasons are those seen in every reading.
  std::optional<std::uint64_t> clock_reasons;
  std::optional<unsigned> link_width;
  std::optional<unsigned> widest_link;
  GPUREADY_FIELDS(device, error, uncorrected_errors, remap_pending, remap_failed, retirement_pending, recovery_action,
                  has_mig, fabric_state, fabric_error, processes, clock_reasons, link_width, widest_link)
};

struct HealthFacts {
  static constexpr const char* name = "health";

  Observed<std::vector<GpuHealth>> gpus;
  GPUREADY_FIELDS(gpus)
};

}  // namespace gpuready
