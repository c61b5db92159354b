#pragma once

#include "facts/host.hpp"

namespace gpuready {

inline constexpr const char* nvidia_id = "nvidia";
inline constexpr const char* cuda_mask = "CUDA_VISIBLE_DEVICES";

// A GPU as the kernel module lists it, whatever the cgroup and CUDA_VISIBLE_DEVICES.
struct KernelGpu {
  PciAddress address;
  std::string model;
  std::string uuid;
  GPUREADY_FIELDS(address, model, uuid)
};

struct CudaDevice {
  int index = 0;
  std::string name;
  std::string uuid;
  std::optional<PciAddress> address;
  Capability capability;
  std::uint64_t memory_bytes = 0;
  int multiprocessors = 0;
  // 0 shared, 2 prohibited, 3 exclusive to one process.
  int compute_mode = 0;
  GPUREADY_FIELDS(index, name, uuid, address, capability, memory_bytes, multiprocessors, compute_mode)

  [[nodiscard]] bool is_prohibited() const { return compute_mode == 2; }
  [[nodiscard]] bool is_exclusive() const { return compute_mode == 3; }
};

// The toolkit that `nvcc` or CUDA_HOME leads to.
struct CudaToolkit {
  std::string folder;
  std::optional<Version> version;
  GPUREADY_FIELDS(folder, version)
};

struct CudaFacts {
  static constexpr const char* name = "cuda";

  Observed<Version> kernel_module;
  std::vector<KernelGpu> kernel_gpus;
  // Looked at before cuInit, which can create them.
  std::vector<DeviceFile> gpu_files;
  bool has_uvm_file = false;
  Observed<VendorLibrary> library;
  // Another libcuda that the loader would have come to. Looked for only if this one does not start.
  std::string hidden_library;
  // The newest CUDA that the loaded libcuda supports: the number that nvidia-smi shows.
  Observed<Version> driver_cuda;
  // Holds cuInit's error if the driver did not start.
  Observed<std::vector<CudaDevice>> devices;
  std::optional<CudaToolkit> toolkit;
  GPUREADY_FIELDS(kernel_module, kernel_gpus, gpu_files, has_uvm_file, library, hidden_library, driver_cuda, devices,
                  toolkit)
};

}  // namespace gpuready
