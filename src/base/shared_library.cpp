#include "base/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

namespace gpuready {

std::expected<SharedLibrary, std::string> SharedLibrary::open(const char* soname) {
  void* handle = dlopen(soname, RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return std::unexpected(dlerror());
  return SharedLibrary(handle);
}

bool SharedLibrary::exists(const char* soname) {
  // With RTLD_NOLOAD the loader searches as usual, and reports an error only if it finds no usable file.
  if (dlopen(soname, RTLD_LAZY | RTLD_NOLOAD) != nullptr) return true;
  const char* error = dlerror();
  return error == nullptr || !std::string_view(error).contains("cannot open shared object file");
}

std::string SharedLibrary::path() const {
  link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

void* SharedLibrary::address_of(const char* symbol) const { return dlsym(handle_, symbol); }

}  // namespace gpuready
