// The part of the CUDA Driver API in use. tests/toolkit compares these declarations with cuda.h.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/shared_library.hpp"
#include "collect/probe.hpp"

namespace gpuready::cuda {

using Handle = void*;
using DevicePointer = std::uint64_t;
using Uuid = std::array<unsigned char, 16>;

inline constexpr int attribute_multiprocessors = 16;
inline constexpr int attribute_compute_mode = 20;
inline constexpr int attribute_capability_major = 75;
inline constexpr int attribute_capability_minor = 76;

// Symbols are named in full: cuda.h maps some plain names to versions that older drivers lack.
template <class... Parameters>
struct Call {
  const char* symbol;
  // For drivers from before that symbol.
  const char* older_symbol = nullptr;
};

inline constexpr Call<int*> driver_get_version{"cuDriverGetVersion"};
inline constexpr Call<unsigned> init{"cuInit"};
inline constexpr Call<int*> device_get_count{"cuDeviceGetCount"};
inline constexpr Call<int*, int> device_get{"cuDeviceGet"};
inline constexpr Call<char*, int, int> device_get_name{"cuDeviceGetName"};
inline constexpr Call<int*, int, int> device_get_attribute{"cuDeviceGetAttribute"};
inline constexpr Call<char*, int, int> device_get_pci_bus_id{"cuDeviceGetPCIBusId"};
inline constexpr Call<Uuid*, int> device_get_uuid{"cuDeviceGetUuid_v2", "cuDeviceGetUuid"};
inline constexpr Call<std::size_t*, int> device_total_memory{"cuDeviceTotalMem_v2"};
inline constexpr Call<Handle*, int> context_retain{"cuDevicePrimaryCtxRetain"};
inline constexpr Call<int> context_release{"cuDevicePrimaryCtxRelease_v2", "cuDevicePrimaryCtxRelease"};
inline constexpr Call<Handle> context_set_current{"cuCtxSetCurrent"};
inline constexpr Call<> context_synchronize{"cuCtxSynchronize"};
inline constexpr Call<Handle*, const void*, unsigned, int*, void**> module_load{"cuModuleLoadDataEx"};
inline constexpr Call<Handle*, Handle, const char*> module_get_function{"cuModuleGetFunction"};
inline constexpr Call<DevicePointer*, std::size_t> allocate{"cuMemAlloc_v2"};
inline constexpr Call<DevicePointer> free_memory{"cuMemFree_v2"};
inline constexpr Call<DevicePointer, unsigned, std::size_t> fill_words{"cuMemsetD32_v2"};
inline constexpr Call<DevicePointer, const void*, std::size_t> copy_to_device{"cuMemcpyHtoD_v2"};
inline constexpr Call<void*, DevicePointer, std::size_t> copy_to_host{"cuMemcpyDtoH_v2"};
inline constexpr Call<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**,
                      void**>
    launch_kernel{"cuLaunchKernel"};

// Makes calls for one thread, naming each to the supervisor first.
class Driver {
 public:
  Driver(SharedLibrary library, Reporter& reporter, std::optional<int> device = std::nullopt)
      : library_(library), reporter_(&reporter), device_(device) {}

  [[nodiscard]] Driver for_device(int index) const { return {library_, *reporter_, index}; }

  // Nothing on success.
  template <class... Parameters>
  std::optional<Missing> attempt(Call<Parameters...> call, std::type_identity_t<Parameters>... arguments) const {
    auto* function = library_.find<int(Parameters...)>(call.symbol);
    if (function == nullptr && call.older_symbol != nullptr) {
      function = library_.find<int(Parameters...)>(call.older_symbol);
    }
    const std::string name(before(call.symbol, "_v2"));
    if (function == nullptr) return Missing{.reason = Absence::absent, .call = name};
    reporter_->step(name, device_);
    const int code = function(arguments...);
    if (code == 0) return std::nullopt;
    return Missing{.reason = Absence::failed, .call = name, .code = code};
  }

  // Throws CallFailed.
  template <class... Parameters>
  void operator()(Call<Parameters...> call, std::type_identity_t<Parameters>... arguments) const {
    if (auto error = attempt(call, arguments...)) throw CallFailed(std::move(*error));
  }

  void end_steps() const { reporter_->end_steps(device_); }

 private:
  SharedLibrary library_;
  Reporter* reporter_;
  std::optional<int> device_;
};

}  // namespace gpuready::cuda
