// The part of NVML in use. A test compares these declarations with nvml.h.
#pragma once

#include <array>

#include "collect/vendor_calls.hpp"

namespace gpuready::nvml {

inline constexpr int not_supported = 3;
inline constexpr int gpu_is_lost = 15;
inline constexpr int reset_required = 16;
inline constexpr int unknown_error = 999;
inline constexpr int fabric_completed = 3;
inline constexpr int uncorrected_errors = 1;
inline constexpr int volatile_count = 0;
inline constexpr unsigned recovery_action_field = 230;
// For heat, for the power brake, or by the hardware for any reason.
inline constexpr std::uint64_t slowdowns = 0xe8;

struct ProcessInfo {
  unsigned id = 0;
  std::uint64_t memory_bytes = 0;
  std::array<unsigned, 2> instances{};
};

struct FabricInfo {
  std::array<unsigned char, 16> cluster{};
  int status = 0;
  unsigned clique = 0;
  unsigned char state = 0;
};

struct FieldValue {
  unsigned field = 0;
  unsigned scope = 0;
  std::array<std::int64_t, 2> times{};
  int type = 0;
  int status = -1;
  alignas(8) unsigned value = 0;
};

inline constexpr Call<> init{"nvmlInit_v2"};
inline constexpr Call<unsigned*> device_count{"nvmlDeviceGetCount_v2"};
inline constexpr Call<unsigned, Handle*> by_index{"nvmlDeviceGetHandleByIndex_v2"};
inline constexpr Call<const char*, Handle*> by_uuid{"nvmlDeviceGetHandleByUUID"};
inline constexpr Call<const char*, Handle*> by_address{"nvmlDeviceGetHandleByPciBusId_v2"};
inline constexpr Call<Handle, int, int, std::uint64_t*> ecc_errors{"nvmlDeviceGetTotalEccErrors"};
inline constexpr Call<Handle, unsigned*, unsigned*, unsigned*, unsigned*> remapped_rows{"nvmlDeviceGetRemappedRows"};
inline constexpr Call<Handle, int*> retirement_pending{"nvmlDeviceGetRetiredPagesPendingStatus"};
inline constexpr Call<Handle, int, FieldValue*> field_values{"nvmlDeviceGetFieldValues"};
inline constexpr Call<Handle, unsigned*, unsigned*> mig_mode{"nvmlDeviceGetMigMode"};
inline constexpr Call<Handle, FabricInfo*> fabric{"nvmlDeviceGetGpuFabricInfo"};
// Early releases of driver 535 gave _v3 a longer ProcessInfo.
inline constexpr Call<Handle, unsigned*, ProcessInfo*> processes{"nvmlDeviceGetComputeRunningProcesses_v2",
                                                                 "nvmlDeviceGetComputeRunningProcesses_v3"};
inline constexpr Call<Handle, std::uint64_t*> clock_reasons{"nvmlDeviceGetCurrentClocksEventReasons",
                                                            "nvmlDeviceGetCurrentClocksThrottleReasons"};
inline constexpr Call<Handle, unsigned*> link_width{"nvmlDeviceGetCurrPcieLinkWidth"};
inline constexpr Call<Handle, unsigned*> widest_link{"nvmlDeviceGetMaxPcieLinkWidth"};

}  // namespace gpuready::nvml
