// A libamdhip64 that needs no GPU. Besides the keys in script.hpp, FAKE_HIP takes:
//   devices=N  target=0x3f (the low byte of a code object's flags; 0x3f is gfx90a)  compute=nothing
// It cannot run AMD's machine code: it checks the code object, and then multiplies on the host.
#include <elf.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "script.hpp"

namespace {

const fake::Script& script() {
  static const fake::Script state("FAKE_HIP");
  return state;
}

thread_local int current = 0;

void product(void** arguments) {
  const auto matrix = [&](std::size_t index) { return *static_cast<float**>(arguments[index]); };
  const std::size_t n = *static_cast<unsigned*>(arguments[3]);
  for (std::size_t index = 0; index < n * n; ++index) {
    float& sum = matrix(2)[index] = 0;
    for (std::size_t step = 0; step < n; ++step)
      sum += matrix(0)[(index / n * n) + step] * matrix(1)[(step * n) + (index % n)];
  }
}

template <class Real>
void multiply(unsigned blocks, void** arguments) {
  const auto pointer = [&](std::size_t index) { return *static_cast<Real**>(arguments[index]); };
  for (std::size_t index = 0; index < blocks * std::size_t{1024}; ++index) {
    Real sum = 0;
    for (std::size_t step = 0; step < 64; ++step)
      sum += pointer(0)[(index % 1024 / 32 * 64) + step] * pointer(1)[(step * 32) + (index % 32)];
    pointer(2)[index] = sum;
  }
  std::memset(pointer(3), 0, blocks * sizeof(unsigned));
}

}  // namespace

FAKE_EXPORT int hipInit(unsigned /*flags*/) { return script().enter("hipInit"); }
FAKE_EXPORT int hipGetDeviceCount(int* count) { return (*count = script().number("devices", 1)) == 0 ? 100 : 0; }
FAKE_EXPORT int hipDeviceGetName(char* name, int length, int /*device*/) {
  return snprintf(name, length, "AMD Instinct MI250X") < 0 ? 1 : 0;
}
FAKE_EXPORT int hipDeviceGetPCIBusId(char* text, int length, int device) {
  return snprintf(text, length, "0000:%02x:00.0", 0xc1 + device) < 0 ? 1 : 0;
}
FAKE_EXPORT int hipSetDevice(int device) { return script().enter("hipSetDevice", current = device); }
FAKE_EXPORT int hipDeviceSynchronize() { return script().enter("hipDeviceSynchronize", current); }
FAKE_EXPORT int hipMalloc(void** memory, std::size_t bytes) {
  return (*memory = std::malloc(bytes)) == nullptr ? 2 : 0;
}
FAKE_EXPORT int hipMemcpyHtoD(void* to, const void* from, std::size_t bytes) {
  return std::memcpy(to, from, bytes) == to ? 0 : 1;
}
FAKE_EXPORT int hipMemcpyDtoH(void* to, const void* from, std::size_t bytes) { return hipMemcpyHtoD(to, from, bytes); }

FAKE_EXPORT int hipFree(void* memory) {
  std::free(memory);
  return 0;
}

FAKE_EXPORT int hipModuleLoadData(const Elf64_Ehdr** module, const Elf64_Ehdr* image) {
  *module = image;
  return image->e_machine == EM_AMDGPU &&
                 (image->e_flags & 0xffU) == std::stoul(script().text("target", "0x3f"), nullptr, 0)
             ? 0
             : 209;
}

FAKE_EXPORT int hipModuleGetFunction(const void** function, const Elf64_Ehdr* module, const char* name) {
  const auto descriptor = std::string(name) + ".kd";
  *function = memmem(module, module->e_shoff, descriptor.data(), descriptor.size());
  return *function == nullptr ? 500 : 0;
}

FAKE_EXPORT int hipModuleLaunchKernel(const char* function, unsigned blocks, unsigned /*rows*/, unsigned /*layers*/,
                                      unsigned threads, unsigned /*height*/, unsigned /*depth*/, unsigned /*shared*/,
                                      void* /*stream*/, void** arguments, void** /*extra*/) {
  if (std::strncmp(function, "product", 7) == 0) return product(arguments), 0;
  if (script().text("compute") != "nothing")
    (std::strncmp(function, "matmul_fp32", 11) == 0 ? multiply<float> : multiply<double>)(blocks, arguments);
  return threads == 256 ? 0 : 1;
}
