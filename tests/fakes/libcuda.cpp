// A libcuda.so.1 that needs no GPU. Besides the keys in script.hpp, FAKE_CUDA takes:
//   devices=N  version=12040  name=A,B  capability=90,80  sms=N  mode=N  free=MIB
//   reach=N (multiprocessors that get work)
//   cubins=refuse  compute=nothing  flip=KERNEL:BIT@DEVICE (one bit of one output)
// It cannot run machine code, so for a cubin that fits the device it runs the PTX that the cubin was made from.
#include <elf.h>

#include <cstring>
#include <fstream>
#include <list>
#include <sstream>

#include "ptx_machine.hpp"
#include "script.hpp"

namespace {

constexpr int invalid_value = 1;
constexpr int not_initialized = 3;
constexpr int no_device = 100;
constexpr int invalid_device = 101;
constexpr int invalid_image = 200;
constexpr int invalid_context = 201;
constexpr int no_binary = 209;
constexpr int not_found = 500;
constexpr int illegal_address = 700;

struct Function {
  std::string name;
  fake::PtxKernel kernel;
};

struct Context {
  int device = 0;
  int users = 0;
  std::map<std::uint64_t, std::vector<char>> memory;
  std::uint64_t next_address = 0x7000'0000'0000;
  std::list<std::string> modules;
  std::list<Function> functions;

  void* at(std::uint64_t address, std::size_t bytes) {
    const auto next = memory.upper_bound(address);
    if (next == memory.begin()) throw std::out_of_range("device memory");
    const auto block = std::prev(next);
    if (address + bytes > block->first + block->second.size()) throw std::out_of_range("device memory");
    return block->second.data() + (address - block->first);
  }
};

struct Driver {
  fake::Script script{"FAKE_CUDA"};
  bool started = false;
  // One for each visible device.
  std::vector<Context> contexts;
};

Driver& driver() {
  static Driver state;
  return state;
}

thread_local Context* current = nullptr;

std::vector<int> visible_devices(int count) {
  std::vector<int> devices;
  const char* mask = std::getenv("CUDA_VISIBLE_DEVICES");
  for (int device = 0; mask == nullptr && device < count; ++device) devices.push_back(device);
  std::istringstream items(mask == nullptr ? "" : mask);
  for (std::string item; std::getline(items, item, ',');) {
    if (item.starts_with("MIG-")) return {0};
    char* end = nullptr;
    const auto device = static_cast<int>(std::strtol(item.c_str(), &end, 10));
    if (end == item.c_str() || device < 0 || device >= count) break;
    devices.push_back(device);
  }
  return devices;
}

template <class Body>
int on_device(const char* call, int ordinal, Body body) {
  if (!driver().started) return not_initialized;
  if (ordinal < 0 || static_cast<std::size_t>(ordinal) >= driver().contexts.size()) return invalid_device;
  auto& context = driver().contexts[ordinal];
  if (const int error = driver().script.enter(call, context.device)) return error;
  body(context);
  return 0;
}

template <class Body>
int in_context(const char* call, Body body) {
  if (current == nullptr || current->users == 0) return invalid_context;
  if (const int error = driver().script.enter(call, current->device)) return error;
  try {
    body(*current);
  } catch (const std::out_of_range&) {
    return illegal_address;
  } catch (const std::invalid_argument&) {
    return not_found;
  }
  return 0;
}

int setting(const char* key, const Context& context, const char* otherwise) {
  return std::stoi(driver().script.item(key, context.device, otherwise));
}

void flip_bit(Context& context, const Function& function, void** arguments) {
  const auto flip = driver().script.text("flip");
  if (!flip.starts_with(function.name + ":") || !flip.ends_with("@" + std::to_string(context.device))) return;
  const auto bit = std::stoul(flip.substr(flip.find(':') + 1));
  auto* output = static_cast<char*>(context.at(*static_cast<std::uint64_t*>(arguments[2]) + 4096 + (bit / 8), 1));
  *output = static_cast<char>(*output ^ (1 << (bit % 8)));
}

}  // namespace

FAKE_EXPORT int cuDriverGetVersion(int* version) {
  *version = driver().script.number("version", 12040);
  return driver().script.enter("cuDriverGetVersion");
}

FAKE_EXPORT int cuInit(unsigned flags) {
  if (const int error = driver().script.enter("cuInit")) return error;
  for (const int device : visible_devices(driver().script.number("devices", 1)))
    driver().contexts.push_back({.device = device});
  driver().started = !driver().contexts.empty();
  return flags != 0 ? invalid_value : driver().started ? 0 : no_device;
}

FAKE_EXPORT int cuDeviceGetCount(int* count) {
  return on_device("cuDeviceGetCount", 0, [&](Context&) { *count = static_cast<int>(driver().contexts.size()); });
}

FAKE_EXPORT int cuDeviceGet(int* device, int ordinal) {
  return on_device("cuDeviceGet", ordinal, [&](Context&) { *device = ordinal; });
}

FAKE_EXPORT int cuDeviceGetName(char* name, int length, int device) {
  return on_device("cuDeviceGetName", device, [&](Context& context) {
    snprintf(name, length, "NVIDIA %s", driver().script.item("name", context.device, "H100").c_str());
  });
}

FAKE_EXPORT int cuDeviceGetAttribute(int* value, int attribute, int device) {
  return on_device("cuDeviceGetAttribute", device, [&](Context& context) {
    const int capability = setting("capability", context, "90");
    *value = std::map<int, int>{{16, setting("sms", context, "2")},
                                {20, setting("mode", context, "0")},
                                {75, capability / 10},
                                {76, capability % 10}}[attribute];
  });
}

FAKE_EXPORT int cuDeviceGetPCIBusId(char* text, int length, int device) {
  return on_device("cuDeviceGetPCIBusId", device,
                   [&](Context& context) { snprintf(text, length, "0000:%02X:00.0", 0x1a + context.device); });
}

FAKE_EXPORT int cuDeviceGetUuid_v2(char* uuid, int device) {
  return on_device("cuDeviceGetUuid", device, [&](Context& context) { std::memset(uuid, 0xa0 + context.device, 16); });
}

FAKE_EXPORT int cuDeviceTotalMem_v2(std::size_t* bytes, int device) {
  return on_device("cuDeviceTotalMem", device, [&](Context&) { *bytes = std::size_t{80} << 30U; });
}

FAKE_EXPORT int cuDevicePrimaryCtxRetain(Context** handle, int device) {
  return on_device("cuDevicePrimaryCtxRetain", device, [&](Context& context) { ++(*handle = &context)->users; });
}

FAKE_EXPORT int cuDevicePrimaryCtxRelease_v2(int device) {
  return on_device("cuDevicePrimaryCtxRelease", device, [&](Context& context) { --context.users; });
}

FAKE_EXPORT int cuCtxSetCurrent(Context* context) {
  current = context;
  return in_context("cuCtxSetCurrent", [](Context&) {});
}

FAKE_EXPORT int cuCtxSynchronize() {
  return in_context("cuCtxSynchronize", [](Context&) {});
}

FAKE_EXPORT int cuModuleLoadDataEx(std::string** module, const char* image, unsigned /*count*/, int* /*options*/,
                                   void** /*values*/) {
  std::stringstream ptx;
  if (std::strncmp(image, ELFMAG, SELFMAG) == 0 && current != nullptr) {
    Elf64_Ehdr header{};
    std::memcpy(&header, image, sizeof header);
    const auto target =
        static_cast<int>((header.e_ident[EI_ABIVERSION] >= 8 ? header.e_flags >> 8U : header.e_flags) & 0xffU);
    const int capability = setting("capability", *current, "90");
    if (header.e_machine != EM_CUDA || driver().script.text("cubins") == "refuse") return invalid_image;
    if (target / 10 != capability / 10 || target > capability) return no_binary;
    // As in a container, or for a user who cannot read the source tree. gpuready then hands over the PTX itself.
    if (!std::ifstream(SOURCE_FOLDER "/kernels/cuda/compute_30.ptx")) return invalid_image;
    ptx << std::ifstream(target >= 70 ? SOURCE_FOLDER "/kernels/cuda/compute_70.ptx"
                                      : SOURCE_FOLDER "/kernels/cuda/compute_30.ptx")
               .rdbuf();
  } else {
    ptx << image;
  }
  return in_context("cuModuleLoadDataEx",
                    [&](Context& context) { *module = &context.modules.emplace_back(ptx.str()); });
}

FAKE_EXPORT int cuModuleGetFunction(Function** function, const std::string* module, const char* name) {
  return in_context("cuModuleGetFunction", [&](Context& context) {
    *function = &context.functions.emplace_back(name, fake::PtxKernel(*module, name));
  });
}

FAKE_EXPORT int cuMemAlloc_v2(std::uint64_t* address, std::size_t bytes) {
  return in_context("cuMemAlloc", [&](Context& context) {
    context.memory[*address = context.next_address].resize(bytes);
    context.next_address += std::uint64_t{1} << 32U;
  });
}

FAKE_EXPORT int cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return in_context("cuMemGetInfo", [&](Context& context) {
    *total = *free = static_cast<std::size_t>(setting("free", context, "80000")) << 20U;
  });
}

FAKE_EXPORT int cuMemFree_v2(std::uint64_t address) {
  return in_context("cuMemFree", [&](Context& context) { context.memory.erase(address); });
}

FAKE_EXPORT int cuMemcpyHtoD_v2(std::uint64_t to, const void* from, std::size_t bytes) {
  return in_context("cuMemcpyHtoD", [&](Context& context) { std::memcpy(context.at(to, bytes), from, bytes); });
}

FAKE_EXPORT int cuMemcpyDtoH_v2(void* to, std::uint64_t from, std::size_t bytes) {
  return in_context("cuMemcpyDtoH", [&](Context& context) { std::memcpy(to, context.at(from, bytes), bytes); });
}

FAKE_EXPORT int cuLaunchKernel(const Function* function, unsigned blocks, unsigned /*rows*/, unsigned /*layers*/,
                               unsigned threads, unsigned /*height*/, unsigned /*depth*/, unsigned /*shared*/,
                               void* /*stream*/, void** arguments, void** /*extra*/) {
  return in_context("cuLaunchKernel", [&](Context& context) {
    if (driver().script.text("compute") == "nothing") return;
    const auto reach = static_cast<unsigned>(driver().script.number("reach", setting("sms", context, "2")));
    const auto memory = [&](std::uint64_t address, std::size_t bytes) { return context.at(address, bytes); };
    // Real multiprocessor numbers can have gaps.
    for (unsigned block = 0; block < blocks; ++block)
      function->kernel.run_block(block, threads, block % reach * 2, arguments, memory);
    flip_bit(context, *function, arguments);
  });
}
