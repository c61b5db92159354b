#include "collect/modules.hpp"

#include "base/parallel.hpp"
#include "base/paths.hpp"

namespace gpuready {
namespace {

constexpr std::size_t largest_modulefile_bytes = 256U << 10U;

// How much of a folder's path a modulefile that sets LD_LIBRARY_PATH spells out. Most build it from a root, as in
// pathJoin(root, "lib64"), and many build that root from their own name and version.
std::size_t claim_on(const std::string& folder, const Module& module, std::string_view text) {
  if (!text.empty() && !text.contains("LD_LIBRARY_PATH")) return 0;
  std::size_t longest = 0;
  for (const auto word : words(text, " \t\r\n\"'(),:{}[]=")) {
    if (!word.starts_with('/')) continue;
    const auto root = tidy_path(word);
    if (words(root, "/").size() > 1 && is_under(folder, root)) longest = std::max(longest, root.size());
  }
  auto name = lower(module.name);
  for (const char separator : {'/', '-'}) {
    std::ranges::replace(name, '/', separator);
    const auto place = lower(folder + "/").find("/" + name + "/");
    if (place != std::string::npos) longest = std::max(longest, place + name.size() + 1);
  }
  return longest;
}

}  // namespace

std::vector<Module> read_modules(Files& files, const Variables& variables) {
  std::vector<Module> modules;
  const auto paths = words(variables["_LMFILES_"], ":");
  for (const auto name : words(variables["LOADEDMODULES"], ":")) {
    const auto index = modules.size();
    modules.push_back({.name = std::string(name), .file = std::string(index < paths.size() ? paths[index] : "")});
  }
  const auto entries = words(variables["LD_LIBRARY_PATH"], ":");
  if (entries.empty()) return modules;
  Strings texts(modules.size());
  in_parallel(modules.size(),
              [&](auto index) { texts[index] = files.text(modules[index].file, largest_modulefile_bytes); });
  for (const auto entry : entries) {
    Module* owner = nullptr;
    std::size_t strongest = 0;
    for (std::size_t index = 0; index < modules.size(); ++index) {
      const auto claim = claim_on(tidy_path(entry), modules[index], texts[index]);
      if (claim > strongest) std::tie(owner, strongest) = std::pair(&modules[index], claim);
    }
    if (owner != nullptr) owner->library_folders.emplace_back(entry);
  }
  return modules;
}

}  // namespace gpuready
