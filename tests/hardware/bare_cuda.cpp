// The least that any CUDA program does: start the driver, make one context, and exit.
#include <dlfcn.h>

int main() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) return 1;
  const auto init = reinterpret_cast<int (*)(unsigned)>(dlsym(library, "cuInit"));
  const auto retain = reinterpret_cast<int (*)(void**, int)>(dlsym(library, "cuDevicePrimaryCtxRetain"));
  void* context = nullptr;
  return init(0) != 0 || retain(&context, 0) != 0 ? 1 : 0;
}
