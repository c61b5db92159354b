#include "collect/vendor_calls.hpp"

#include "base/files.hpp"
#include "base/paths.hpp"

namespace gpuready {
namespace {

std::optional<std::string> on_library_path(const char* name) {
  const char* folders = std::getenv("LD_LIBRARY_PATH");
  for (const auto folder : words(folders == nullptr || *name == '/' ? "" : folders, ":")) {
    if (auto path = path_in(folder, name); access(path.c_str(), F_OK) == 0) return path;
  }
  return std::nullopt;
}

}  // namespace

std::optional<SharedLibrary> open_vendor_library(std::span<const char* const> names, Reporter& reporter,
                                                 Observed<VendorLibrary>& seen) {
  seen = Missing{.reason = Absence::absent, .call = "dlopen"};
  for (const char* name : names) {
    reporter.step(formatted("the search for {}", name));
    const auto own = on_library_path(name);
    reporter.step(formatted("loading {}", own.value_or(name)), std::nullopt, own ? Party::user : Party::loader);
    const auto library = SharedLibrary::open(name);
    reporter.end_steps();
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
