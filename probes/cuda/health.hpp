#pragma once

#include "collect/vendor_calls.hpp"
#include "probes/cuda/facts.hpp"
#include "probes/cuda/health_facts.hpp"

namespace gpuready {

// NVML, in the worker that runs the matmul, so that it can see each GPU before and after. Devices may be read side by
// side.
class HealthReader {
 public:
  // Starts NVML.
  explicit HealthReader(Reporter& reporter);

  // True if another program than gpuready is seen to be on it.
  bool read_at_rest(const CudaDevice& device);
  void read_awake(const CudaDevice& device);
  // Where CUDA shows no device.
  void read_all();
  void publish();

 private:
  Reporter* reporter_;
  std::optional<Driver> nvml_;
  std::optional<Missing> error_;
  std::mutex mutex_;
  std::map<int, std::pair<Handle, GpuHealth>> gpus_;
};

}  // namespace gpuready
