#include "probes/software/variants.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"

namespace gpuready {
namespace {

// The major in a name such as "cu12/x.so" or "lib_cuda118.so", and the name without its digits.
std::optional<std::pair<int, std::string>> variant_of(std::string_view path) {
  for (const std::string_view marker : {"cuda1", "cu1", "cuda_1"}) {
    const auto place = path.rfind(marker);
    if (place == std::string_view::npos) continue;
    const auto start = place + marker.size() - 1;
    const auto end = std::min(path.find_first_not_of("0123456789", start), path.size());
    if (end - start >= 2)
      return std::pair(*parse_number(path.substr(start, 2)),
                       formatted("{}{}", path.substr(0, start), path.substr(end)));
  }
  return std::nullopt;
}

// It takes the file for torch's exact CUDA version. Later releases fall back on the nearest in the same major.
Strings bitsandbytes_file(const Installation& installation, const Strings& paths, const std::optional<Version>& cuda,
                          Package& package) {
  if (!cuda || paths.empty()) return {};
  const auto folder = parent_of(paths.front());
  const auto forced = installation.variable("BNB_CUDA_VERSION");
  const auto wanted = formatted("{}/libbitsandbytes_cuda{}.so", folder,
                                forced.empty() ? formatted("{}{}", cuda->major(), cuda->minor()) : forced);
  if (contains(paths, wanted)) return {wanted};
  if (forced.empty() && installation.files().text(folder + "/cextension.py").contains("_find_cuda_libs")) {
    auto near = filtered(paths, [&](const auto& path) {
      return name_of(path).starts_with(formatted("libbitsandbytes_cuda{}", cuda->major()));
    });
    std::ranges::sort(near);
    const auto higher = std::ranges::lower_bound(near, wanted);
    if (!near.empty()) return {higher == near.begin() ? *higher : *(higher - 1)};
  }
  package.absent_variant = wanted;
  return {};
}

}  // namespace

Strings files_in_use(const Installation& installation, const Distribution& distribution,
                     const std::optional<Version>& cuda, Package& package) {
  auto paths = mapped(distribution.natives, &NativeFile::path);
  std::erase_if(paths, [](const auto& path) { return !is_library_name(name_of(path)); });
  if (distribution.name == "bitsandbytes") return bitsandbytes_file(installation, paths, cuda, package);
  // The toolkit's libraries and Triton's back ends are judged where something loads them.
  if (distribution.name.starts_with("nvidia-") || distribution.name.contains("triton")) {
    // PyTorch imports Triton's large module only to compile.
    const bool is_own_choice =
        installation.usage.is_named(distribution.name) || !installation.usage.is_required(distribution.name);
    const auto is_module = [&](const std::string& path) {
      return path.contains(".cpython-") || path.contains(".abi3.") ||
             (path.ends_with("/_C/libtriton.so") && (is_own_choice || !installation.files().exists(path)));
    };
    if (distribution.name.contains("triton") || std::ranges::none_of(paths, is_module))
      std::erase_if(paths, std::not_fn(is_module));
  }
  const auto packages_folder = distribution.folder == nullptr ? "" : distribution.folder->path;
  std::map<std::string, std::vector<int>> majors;
  for (const auto& path : paths) {
    if (const auto variant = variant_of(relative_to(path, packages_folder)))
      add_once(majors[variant->second], variant->first);
  }
  std::erase_if(paths, [&](const auto& path) {
    const auto variant = variant_of(relative_to(path, packages_folder));
    return variant && majors[variant->second].size() > 1 && (!cuda || variant->first != cuda->major());
  });
  return paths;
}

}  // namespace gpuready
