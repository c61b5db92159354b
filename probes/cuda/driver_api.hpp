// The part of the CUDA Driver API in use. A test compares these declarations with cuda.h.
// Symbols are named in full: cuda.h maps some plain names to versions that older drivers lack.
#pragma once

#include "collect/trials.hpp"

namespace gpuready::cuda {

using Uuid = std::array<unsigned char, 16>;

inline constexpr int attribute_multiprocessors = 16;
inline constexpr int attribute_compute_mode = 20;
inline constexpr int attribute_capability_major = 75;
inline constexpr int attribute_capability_minor = 76;

inline constexpr Call<int*> driver_get_version{"cuDriverGetVersion"};
inline constexpr Call<unsigned> init{"cuInit"};
inline constexpr Call<int*> device_get_count{"cuDeviceGetCount"};
inline constexpr Call<int*, int> device_get{"cuDeviceGet"};
inline constexpr Call<char*, int, int> device_get_name{"cuDeviceGetName"};
inline constexpr Call<int*, int, int> device_get_attribute{"cuDeviceGetAttribute"};
inline constexpr Call<char*, int, int> device_get_pci_bus_id{"cuDeviceGetPCIBusId"};
inline constexpr Call<Uuid*, int> device_get_uuid{"cuDeviceGetUuid_v2", "cuDeviceGetUuid"};
inline constexpr Call<std::size_t*, int> device_total_memory{"cuDeviceTotalMem_v2"};
inline constexpr Call<std::size_t*, std::size_t*> memory_info{"cuMemGetInfo_v2"};
inline constexpr Call<Handle*, int> context_retain{"cuDevicePrimaryCtxRetain"};
inline constexpr Call<int> context_release{"cuDevicePrimaryCtxRelease_v2", "cuDevicePrimaryCtxRelease"};
inline constexpr Call<Handle> context_set_current{"cuCtxSetCurrent"};
inline constexpr Call<Handle*, const void*, unsigned, int*, void**> module_load{"cuModuleLoadDataEx"};
inline constexpr ModuleCalls module_calls{.get_function = {"cuModuleGetFunction"},
                                          .allocate = {"cuMemAlloc_v2"},
                                          .free_memory = {"cuMemFree_v2"},
                                          .copy_to_device = {"cuMemcpyHtoD_v2"},
                                          .copy_to_host = {"cuMemcpyDtoH_v2"},
                                          .launch = {"cuLaunchKernel"},
                                          .synchronize = {"cuCtxSynchronize"}};

}  // namespace gpuready::cuda
