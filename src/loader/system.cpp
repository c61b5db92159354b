#include "loader/system.hpp"

#include <sys/utsname.h>

#include "base/lists.hpp"
#include "base/paths.hpp"

namespace gpuready {
namespace {

constexpr std::string_view cache_magic = "glibc-ld.so.cache1.1";

struct CacheEntry {
  std::int32_t flags;
  std::uint32_t name_offset;
  std::uint32_t path_offset;
  std::uint32_t unused;
  std::uint64_t hardware_capabilities;
};

void substitute(std::string& text, std::string_view token, std::string_view value) {
  for (const auto& spelling : {formatted("${{{}}}", token), formatted("${}", token)}) {
    for (auto place = text.find(spelling); place != std::string::npos;
         place = text.find(spelling, place + value.size())) {
      text.replace(place, spelling.size(), value);
    }
  }
}

// Before glibc 2.32 a table in an older format comes first.
std::string read_cache(Files& files, const std::string& prefix) {
  auto cache = files.read(prefix + "/etc/ld.so.cache").value_or("");
  return cache.erase(0, cache.find(cache_magic));
}

Strings supported_cpu_levels() {
  Strings levels;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512vl")) levels.emplace_back("x86-64-v4");
  if (__builtin_cpu_supports("avx2")) levels.emplace_back("x86-64-v3");
  if (__builtin_cpu_supports("sse4.2")) levels.emplace_back("x86-64-v2");
#endif
  return levels;
}

}  // namespace

std::string this_machine() {
  utsname names{};
  uname(&names);
  return names.machine;
}

LoaderSystem::LoaderSystem(Objects& objects, std::string root, const Variables& variables)
    : objects_(&objects), root_(std::move(root)), machine_(this_machine()), cpu_levels_(supported_cpu_levels()) {
  auto& files = objects.files();
  const auto multiarch = formatted("lib/{}-linux-gnu", machine_);
  lib_folder_ = files.exists(formatted("{}/usr/{}/libc.so.6", root_, multiarch)) ? multiarch : "lib64";
  defaults_ = {{root_ + "/" + lib_folder_, root_ + "/usr/" + lib_folder_}, read_cache(files, root_), root_};
  if (lib_folder_ == multiarch) append(defaults_.folders, Strings{root_ + "/lib", root_ + "/usr/lib"});

  std::string path(variables["LD_LIBRARY_PATH"]);
  std::ranges::replace(path, ';', ':');
  library_path_ = expand(path, LoadReason::ld_library_path, ".");
  append(preloads_, words(variables["LD_PRELOAD"], ": "));
  const auto site_preloads = files.text(root_ + "/etc/ld.so.preload");
  for (const auto line : split(site_preloads, '\n')) append(preloads_, words(before(line, "#"), ": \t"));
  for (auto& preload : preloads_) substitute(preload, "LIB", lib_folder_);
}

const LoaderDefaults& LoaderSystem::defaults_of(const std::string& loader) const {
  const auto& own = others_.get(loader, [&]() -> std::optional<LoaderDefaults> {
    auto& files = objects_->files();
    const auto is_systems = [](const std::string& path) {
      return path.starts_with("/lib") || path.starts_with("/usr/lib");
    };
    if (loader.empty() || is_systems(loader) || is_systems(files.real_path(loader))) return std::nullopt;
    const auto folder = parent_of(files.real_path(loader));
    auto prefix = folder.substr(0, folder.rfind("/lib"));
    if (prefix.ends_with("/usr")) prefix = parent_of(prefix);
    LoaderDefaults defaults{.folders = {folder}, .cache = read_cache(files, prefix)};
    for (const auto* place : {"/lib64", "/usr/lib64", "/lib", "/usr/lib"}) add_once(defaults.folders, prefix + place);
    // Without a glibc of its own, it is a copy of the system's loader.
    if (!files.exists(folder + "/libc.so.6")) append(defaults.folders, defaults_.folders);
    return defaults;
  });
  return own ? *own : defaults_;
}

Strings LoaderDefaults::cached(std::string_view soname) const {
  constexpr std::size_t header_bytes = 48;
  Strings paths;
  if (cache.size() < header_bytes) return paths;
  try {
    for (std::size_t index = 0; index < value_at<std::uint32_t>(cache, cache_magic.size()); ++index) {
      const auto entry = value_at<CacheEntry>(cache, header_bytes + (index * sizeof(CacheEntry)));
      // Builds for newer CPUs offer the same symbols as the plain one.
      if (entry.hardware_capabilities == 0 && string_at(cache, entry.name_offset) == soname) {
        paths.push_back(root + std::string(string_at(cache, entry.path_offset)));
      }
    }
  } catch (const Damaged&) {
    return {};
  }
  return paths;
}

std::vector<SearchFolder> LoaderSystem::expand(std::string_view list, LoadReason reason,
                                               const std::string& origin) const {
  std::vector<SearchFolder> folders;
  for (const auto entry : split(list, ':')) {
    if (contains(folders, entry, &SearchFolder::entry)) continue;
    // An empty entry is the current folder.
    std::string path(entry.empty() ? "." : entry);
    if (path.contains('$')) {
      substitute(path, "LIB", lib_folder_);
      substitute(path, "PLATFORM", machine_);
      substitute(path, "ORIGIN", origin);
    }
    folders.push_back({.path = std::move(path), .reason = reason, .entry = std::string(entry)});
  }
  return folders;
}

}  // namespace gpuready
