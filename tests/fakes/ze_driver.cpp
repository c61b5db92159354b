// A Level Zero driver for the real loader (ZE_ENABLE_ALT_DRIVERS), which runs the shipped SPIR-V on PoCL.
// Besides the keys in script.hpp, FAKE_ZE takes:
//   devices=0.0,0.1,1.0+1  what it lists: CARD.TILE, or a card with its tiles joined by +
//   fp64=0  idle=INDEX (the tile, in the order of that list, that computes nothing)
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <level_zero/ze_ddi.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <functional>
#include <iterator>
#include <list>
#include <mutex>
#include <sstream>
#include <vector>

#include "script.hpp"

namespace {

// Newer loaders keep a pointer of their own at the start of every handle.
struct Object {
  void* dispatch = nullptr;
  int card = 0;
  int tile = -1;
  int ordinal = -1;
  std::vector<Object*> parts;
  cl_program program = nullptr;
  cl_kernel kernel = nullptr;
  std::size_t group_size = 0;
  std::vector<std::function<cl_int()>> commands;
};

struct Driver {
  fake::Script script{"FAKE_ZE"};
  std::recursive_mutex mutex;
  std::list<Object> objects;
  std::vector<Object*> devices;
  cl_device_id cpu = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
  std::map<std::string, cl_program> programs;
};

Driver& driver() {
  static Driver state;
  return state;
}

Object& object(const void* handle) { return *static_cast<Object*>(const_cast<void*>(handle)); }

template <class Handle>
ze_result_t create(Handle* handle, Object made = {}) {
  const std::scoped_lock lock(driver().mutex);
  *handle = reinterpret_cast<Handle>(&driver().objects.emplace_back(std::move(made)));
  return ZE_RESULT_SUCCESS;
}

template <class Handle>
ze_result_t list(const std::vector<Object*>& objects, std::uint32_t* count, Handle* handles) {
  for (std::size_t index = 0; handles != nullptr && index < *count; ++index)
    handles[index] = reinterpret_cast<Handle>(objects[index]);
  *count = static_cast<std::uint32_t>(objects.size());
  return ZE_RESULT_SUCCESS;
}

ze_result_t entered(const char* call) { return static_cast<ze_result_t>(driver().script.enter(call)); }
constexpr auto accept = [](auto...) { return ZE_RESULT_SUCCESS; };

ze_result_t start(ze_init_flags_t /*flags*/) {
  std::istringstream listing(driver().devices.empty() ? driver().script.text("devices", "0.0") : "");
  int ordinal = 0;
  for (std::string item; std::getline(listing, item, ',');) {
    std::istringstream tiles(item.substr(item.find('.') + 1));
    Object card{.card = std::stoi(item)};
    for (std::string tile; std::getline(tiles, tile, '+');)
      create(&card.parts.emplace_back(), {.card = card.card, .tile = std::stoi(tile), .ordinal = ordinal++});
    create(&driver().devices.emplace_back(), card.parts.size() == 1 ? *card.parts[0] : card);
  }
  return entered("zeInit");
}

// Debian's PoCL takes no SPIR-V, so it is turned back into LLVM's own form first.
cl_program compile(const std::string& spirv) {
  auto& state = driver();
  const std::scoped_lock lock(state.mutex);
  if (state.context == nullptr) {
    cl_platform_id platform = nullptr;
    clGetPlatformIDs(1, &platform, nullptr);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &state.cpu, nullptr);
    state.context = clCreateContext(nullptr, 1, &state.cpu, nullptr, nullptr, nullptr);
    state.queue = clCreateCommandQueueWithProperties(state.context, state.cpu, nullptr, nullptr);
  }
  auto& program = state.programs[spirv];
  if (program != nullptr) return program;
  const auto stem = std::string(std::getenv("POCL_CACHE_DIR")) + "/" + std::to_string(getpid());
  std::ofstream(stem + ".spv") << spirv;
  // NOLINTNEXTLINE(bugprone-command-processor): the path is this fake's own.
  if (std::system(("llvm-spirv-14 -r --spirv-target-env=CL1.2 " + stem + ".spv -o " + stem + ".bc").c_str()) != 0)
    return nullptr;
  std::ifstream file(stem + ".bc");
  const std::vector<unsigned char> bitcode(std::istreambuf_iterator<char>(file), {});
  const auto size = bitcode.size();
  const auto* bytes = bitcode.data();
  program = clCreateProgramWithBinary(state.context, 1, &state.cpu, &size, &bytes, nullptr, nullptr);
  return clBuildProgram(program, 1, &state.cpu, "-x spir -spir-std=1.2", nullptr, nullptr) == 0 ? program : nullptr;
}

}  // namespace

#define TABLE(Name, name) \
  FAKE_EXPORT ze_result_t zeGet##Name##ProcAddrTable(ze_api_version_t, ze_##name##_dditable_t* table)

TABLE(Global, global) {
  table->pfnInit = start;
  return ZE_RESULT_SUCCESS;
}

TABLE(Driver, driver) {
  static Object only;
  table->pfnGet = [](std::uint32_t* count, ze_driver_handle_t* handles) { return list({&only}, count, handles); };
  table->pfnGetApiVersion = [](auto, ze_api_version_t* version) {
    return (*version = ZE_API_VERSION_1_3), ZE_RESULT_SUCCESS;
  };
  table->pfnGetProperties = [](auto, ze_driver_properties_t* properties) {
    return (properties->driverVersion = 0x01030000 + 39122), ZE_RESULT_SUCCESS;
  };
  return ZE_RESULT_SUCCESS;
}

TABLE(Device, device) {
  table->pfnGet = [](auto, std::uint32_t* count, ze_device_handle_t* handles) {
    return list(driver().devices, count, handles);
  };
  table->pfnGetSubDevices = [](ze_device_handle_t device, std::uint32_t* count, ze_device_handle_t* handles) {
    return list(object(device).parts, count, handles);
  };
  table->pfnGetProperties = [](ze_device_handle_t device, ze_device_properties_t* properties) {
    *properties = {.stype = properties->stype,
                   .type = ZE_DEVICE_TYPE_GPU,
                   .deviceId = 0x0bd5,
                   .numSubslicesPerSlice = 2,
                   .numSlices = 1,
                   .name = "Test Max 1550"};
    properties->uuid.id[15] = static_cast<std::uint8_t>(object(device).tile + 1);
    return ZE_RESULT_SUCCESS;
  };
  table->pfnPciGetPropertiesExt = [](ze_device_handle_t device, ze_pci_ext_properties_t* properties) {
    properties->address = {.bus = 0x18U + object(device).card};
    return ZE_RESULT_SUCCESS;
  };
  table->pfnGetMemoryProperties = [](auto, auto, ze_device_memory_properties_t* properties) {
    properties->totalSize = std::uint64_t{48} << 30U;
    return ZE_RESULT_SUCCESS;
  };
  table->pfnGetModuleProperties = [](auto, ze_device_module_properties_t* properties) {
    properties->flags = driver().script.number("fp64", 1) * ZE_DEVICE_MODULE_FLAG_FP64;
    return ZE_RESULT_SUCCESS;
  };
  // The group that computes is not the first.
  table->pfnGetCommandQueueGroupProperties = [](auto, std::uint32_t* count,
                                                ze_command_queue_group_properties_t* groups) {
    groups[0].flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
    groups[1].flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
    *count = 2;
    return ZE_RESULT_SUCCESS;
  };
  return ZE_RESULT_SUCCESS;
}

TABLE(Context, context) {
  table->pfnCreate = [](auto, auto, ze_context_handle_t* handle) { return create(handle); };
  return ZE_RESULT_SUCCESS;
}

TABLE(Module, module) {
  table->pfnCreate = [](auto, auto, const ze_module_desc_t* description, ze_module_handle_t* handle, auto) {
    if (const auto error = entered("zeModuleCreate")) return error;
    auto* program = compile({reinterpret_cast<const char*>(description->pInputModule), description->inputSize});
    return program == nullptr ? ZE_RESULT_ERROR_MODULE_BUILD_FAILURE : create(handle, {.program = program});
  };
  return ZE_RESULT_SUCCESS;
}

TABLE(Kernel, kernel) {
  table->pfnCreate = [](ze_module_handle_t module, const ze_kernel_desc_t* description, ze_kernel_handle_t* handle) {
    const std::scoped_lock lock(driver().mutex);
    auto* kernel = clCreateKernel(object(module).program, description->pKernelName, nullptr);
    return kernel == nullptr ? ZE_RESULT_ERROR_INVALID_KERNEL_NAME : create(handle, {.kernel = kernel});
  };
  table->pfnSetGroupSize = [](ze_kernel_handle_t kernel, std::uint32_t size, auto, auto) {
    return (object(kernel).group_size = size), ZE_RESULT_SUCCESS;
  };
  table->pfnSetArgumentValue = [](ze_kernel_handle_t kernel, std::uint32_t index, std::size_t bytes,
                                  const void* value) {
    return (bytes == 4 ? clSetKernelArg(object(kernel).kernel, index, bytes, value)
                       : clSetKernelArgSVMPointer(object(kernel).kernel, index, *static_cast<void* const*>(value))) == 0
               ? ZE_RESULT_SUCCESS
               : ZE_RESULT_ERROR_INVALID_ARGUMENT;
  };
  return ZE_RESULT_SUCCESS;
}

TABLE(Mem, mem) {
  table->pfnFree = [](auto, void* memory) {
    const std::scoped_lock lock(driver().mutex);
    return clSVMFree(driver().context, memory), ZE_RESULT_SUCCESS;
  };
  table->pfnAllocDevice = [](auto, auto, std::size_t bytes, auto, auto, void** memory) {
    const std::scoped_lock lock(driver().mutex);
    *memory = clSVMAlloc(driver().context, CL_MEM_READ_WRITE, bytes, 0);
    return ZE_RESULT_SUCCESS;
  };
  return ZE_RESULT_SUCCESS;
}

TABLE(CommandList, command_list) {
  table->pfnCreate = [](auto, ze_device_handle_t device, const ze_command_list_desc_t* description,
                        ze_command_list_handle_t* handle) {
    return description->commandQueueGroupOrdinal != 1 ? ZE_RESULT_ERROR_INVALID_ARGUMENT
                                                      : create(handle, {.ordinal = object(device).ordinal});
  };
  table->pfnClose = accept;
  table->pfnDestroy = accept;
  table->pfnAppendMemoryCopy = [](ze_command_list_handle_t commands, void* to, const void* from, std::size_t bytes,
                                  auto, auto, auto) {
    object(commands).commands.emplace_back(
        [=] { return clEnqueueSVMMemcpy(driver().queue, CL_TRUE, to, from, bytes, 0, nullptr, nullptr); });
    return ZE_RESULT_SUCCESS;
  };
  table->pfnAppendLaunchKernel = [](ze_command_list_handle_t commands, ze_kernel_handle_t kernel,
                                    const ze_group_count_t* groups, auto, auto, auto) {
    if (object(commands).ordinal == driver().script.number("idle", -2)) return ZE_RESULT_SUCCESS;
    object(commands).commands.emplace_back(
        [&launched = object(kernel), threads = groups->groupCountX * object(kernel).group_size] {
          return clEnqueueNDRangeKernel(driver().queue, launched.kernel, 1, nullptr, &threads, &launched.group_size, 0,
                                        nullptr, nullptr);
        });
    return ZE_RESULT_SUCCESS;
  };
  return ZE_RESULT_SUCCESS;
}

TABLE(CommandQueue, command_queue) {
  table->pfnCreate = [](auto, auto, auto, ze_command_queue_handle_t* handle) { return create(handle); };
  table->pfnSynchronize = [](auto, auto) { return entered("zeCommandQueueSynchronize"); };
  table->pfnExecuteCommandLists = [](auto, auto, ze_command_list_handle_t* lists, auto) {
    const std::scoped_lock lock(driver().mutex);
    for (const auto& command : object(lists[0]).commands) {
      if (command() != 0) return ZE_RESULT_ERROR_DEVICE_LOST;
    }
    return ZE_RESULT_SUCCESS;
  };
  return ZE_RESULT_SUCCESS;
}

// Loader 1.8 insists on every table, even empty. The assembler's name keeps each apart from the header's declaration.
#define EMPTY(name)                                              \
  FAKE_EXPORT int empty_##name() __asm__(#name "ProcAddrTable"); \
  int empty_##name() { return 0; }
// clang-format off
EMPTY(zeGetDeviceExp) EMPTY(zeGetImage) EMPTY(zeGetImageExp) EMPTY(zeGetFence) EMPTY(zeGetEventPool) EMPTY(zeGetEvent)
EMPTY(zeGetEventExp) EMPTY(zeGetModuleBuildLog) EMPTY(zeGetKernelExp) EMPTY(zeGetSampler) EMPTY(zeGetPhysicalMem)
EMPTY(zeGetVirtualMem) EMPTY(zeGetFabricVertexExp) EMPTY(zeGetFabricEdgeExp) EMPTY(zesGetDriver) EMPTY(zesGetDevice)
EMPTY(zesGetScheduler) EMPTY(zesGetPerformanceFactor) EMPTY(zesGetPower) EMPTY(zesGetFrequency) EMPTY(zesGetEngine)
EMPTY(zesGetStandby) EMPTY(zesGetFirmware) EMPTY(zesGetMemory) EMPTY(zesGetFabricPort) EMPTY(zesGetTemperature)
EMPTY(zesGetPsu) EMPTY(zesGetFan) EMPTY(zesGetLed) EMPTY(zesGetRas) EMPTY(zesGetDiagnostics) EMPTY(zetGetDevice)
EMPTY(zetGetContext) EMPTY(zetGetCommandList) EMPTY(zetGetModule) EMPTY(zetGetKernel) EMPTY(zetGetMetricGroup)
EMPTY(zetGetMetricGroupExp) EMPTY(zetGetMetric) EMPTY(zetGetMetricStreamer) EMPTY(zetGetMetricQueryPool)
EMPTY(zetGetMetricQuery) EMPTY(zetGetTracerExp) EMPTY(zetGetDebug)
    // clang-format on
