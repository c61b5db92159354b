#include "collect/vendor_calls.hpp"

#include "base/files.hpp"
#include "base/paths.hpp"

namespace gpuready {

std::optional<SharedLibrary> open_vendor_library(std::span<const char* const> names, Reporter& reporter,
                                                 Observed<VendorLibrary>& seen) {
  seen = Missing{.reason = Absence::absent, .call = "dlopen"};
  for (const char* name : names) {
    reporter.step(formatted("dlopen({})", name));
    const auto library = SharedLibrary::open(name);
    if (library) {
      const auto real_path = Files().real_path(library->path());
      const auto release = Version::parse(after(name_of(real_path), ".so."));
      seen = VendorLibrary{.path = library->path(),
                           .real_path = real_path,
                           .release = release && release->has_minor() ? release : std::nullopt};
      return *library;
    }
    if (!library.error().starts_with(formatted("{}: cannot open shared object file", name))) {
      seen = Missing{.reason = Absence::failed, .call = "dlopen", .detail = library.error()};
      break;
    }
  }
  return std::nullopt;
}

DeviceFile device_file(const Request& request, const std::string& path) {
  return {.path = path, .error = access(request.system_path(path).c_str(), R_OK | W_OK) == 0 ? 0 : errno};
}

}  // namespace gpuready
