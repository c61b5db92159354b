// A libnvidia-ml.so.1 for the GPUs of the fake libcuda. Besides the keys in script.hpp, FAKE_NVML takes, for each GPU:
//   ecc=N  pending=0|1  failed=0|1  retiring=0|1  action=N  mig=0|1  fabric=N  reasons=N  lanes=N  process=PID
//   fabric_status=N  widest=N  blip=N (reasons that show in only the first reading)
// Like driver 470, it has only the older names of two calls.
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>

#include "script.hpp"

namespace {

const fake::Script& script() {
  static const fake::Script script("FAKE_NVML");
  return script;
}

// A handle is the GPU's number plus one.
template <class Number>
int answer(const char* call, std::uintptr_t gpu, const char* key, Number* value, const char* otherwise = "0") {
  *value = static_cast<Number>(std::stol(script().item(key, static_cast<int>(gpu) - 1, otherwise)));
  return script().enter(call, static_cast<int>(gpu) - 1);
}

}  // namespace

FAKE_EXPORT int nvmlInit_v2() { return script().enter("nvmlInit"); }
FAKE_EXPORT int nvmlDeviceGetCount_v2(unsigned* count) {
  return answer("nvmlDeviceGetCount", 1, "devices", count, "1");
}

FAKE_EXPORT int nvmlDeviceGetHandleByIndex_v2(unsigned index, std::uintptr_t* gpu) {
  *gpu = index + 1;
  return script().enter("nvmlDeviceGetHandleByIndex", static_cast<int>(index));
}

FAKE_EXPORT int nvmlDeviceGetHandleByUUID(const char* uuid, std::uintptr_t* gpu) {
  *gpu = std::stoul(std::string(uuid).substr(5, 1), nullptr, 16) + 1;
  return script().enter("nvmlDeviceGetHandleByUUID", static_cast<int>(*gpu) - 1);
}

FAKE_EXPORT int nvmlDeviceGetHandleByPciBusId_v2(const char* address, std::uintptr_t* gpu) {
  *gpu = std::stoul(std::string(address).substr(5, 2), nullptr, 16) - 0x1a + 1;
  return script().enter("nvmlDeviceGetHandleByPciBusId", static_cast<int>(*gpu) - 1);
}

FAKE_EXPORT int nvmlDeviceGetTotalEccErrors(std::uintptr_t gpu, int kind, int counter, std::uint64_t* count) {
  // Corrected errors, and those of its lifetime, are normal.
  return answer("nvmlDeviceGetTotalEccErrors", gpu, kind == 1 && counter == 0 ? "ecc" : "past", count,
                kind == 1 && counter == 0 ? "0" : "12");
}

FAKE_EXPORT int nvmlDeviceGetRemappedRows(std::uintptr_t gpu, unsigned* corrected, unsigned* uncorrected,
                                          unsigned* pending, unsigned* failed) {
  *corrected = *uncorrected = 3;
  answer("", gpu, "pending", pending);
  return answer("nvmlDeviceGetRemappedRows", gpu, "failed", failed);
}

FAKE_EXPORT int nvmlDeviceGetRetiredPagesPendingStatus(std::uintptr_t gpu, int* pending) {
  return answer("nvmlDeviceGetRetiredPagesPendingStatus", gpu, "retiring", pending);
}

FAKE_EXPORT int nvmlDeviceGetFieldValues(std::uintptr_t gpu, int /*count*/, std::array<unsigned, 10>* field) {
  (*field)[7] = (*field)[0] == 230 ? 0 : 3;
  return answer("nvmlDeviceGetFieldValues", gpu, "action", &(*field)[8]);
}

FAKE_EXPORT int nvmlDeviceGetMigMode(std::uintptr_t gpu, unsigned* mode, unsigned* /*pending*/) {
  return answer("nvmlDeviceGetMigMode", gpu, "mig", mode);
}

FAKE_EXPORT int nvmlDeviceGetGpuFabricInfo(std::uintptr_t gpu, std::array<unsigned char, 28>* fabric) {
  answer("", gpu, "fabric_status", &(*fabric)[16]);
  return answer("nvmlDeviceGetGpuFabricInfo", gpu, "fabric", &(*fabric)[24]);
}

FAKE_EXPORT int nvmlDeviceGetComputeRunningProcesses_v2(std::uintptr_t gpu, unsigned* count,
                                                        std::array<std::uint64_t, 3>* process) {
  const int error = answer("nvmlDeviceGetComputeRunningProcesses", gpu, "process", process->data());
  (*process)[1] = std::uint64_t{30} << 30U;
  *count = (*process)[0] == 0 ? 0 : 1;
  return error;
}

FAKE_EXPORT int nvmlDeviceGetCurrentClocksThrottleReasons(std::uintptr_t gpu, std::uint64_t* reasons) {
  static std::atomic<int> readings;
  return answer("nvmlDeviceGetCurrentClocksThrottleReasons", gpu,
                readings++ == 0 && !script().text("blip").empty() ? "blip" : "reasons", reasons);
}

FAKE_EXPORT int nvmlDeviceGetCurrPcieLinkWidth(std::uintptr_t gpu, unsigned* lanes) {
  return answer("nvmlDeviceGetCurrPcieLinkWidth", gpu, "lanes", lanes, "16");
}
FAKE_EXPORT int nvmlDeviceGetMaxPcieLinkWidth(std::uintptr_t gpu, unsigned* lanes) {
  return answer("nvmlDeviceGetMaxPcieLinkWidth", gpu, "widest", lanes, "16");
}
