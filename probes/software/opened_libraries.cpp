#include "probes/software/opened_libraries.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "model/package_notes.hpp"
#include "python/imports.hpp"

namespace gpuready {

bool is_preloaded(const Installation& installation, const Distribution& user, const Distribution& owner,
                  std::string_view library) {
  if (&owner == &user) return true;
  const auto& inventory = installation.inventory;
  auto chain = installation.usage.required_by(user);
  // Those of an extra too, where they are installed.
  for (const auto& requirement : inventory.requirements(user)) chain.insert(requirement.name);
  // A package of one library opens it when it is imported. The toolkit's wheels have no code that could.
  if (!owner.name.starts_with("nvidia-")) return chain.contains(owner.name);
  chain.insert(user.name);
  const std::string stem(before(library, "."));
  const Strings signs{stem,         "RTLD_GLOBAL",  "preload",   "load_nvidia_dynamic_lib",
                      "\"nvidia\"", "'nvidia'",     "\"nvidia.", "'nvidia.",
                      "nvidia/",    "import nvidia"};
  return std::ranges::any_of(chain, [&](const std::string& name) {
    const auto* link = inventory.distribution(name);
    return link != nullptr && !link->natives.empty() && link->folder != nullptr &&
           std::ranges::any_of(link->tops, [&](const std::string& top) {
             // A shared folder, such as nvidia, has its packages one further down.
             const auto folder = path_in(link->folder->path, top);
             const auto own = path_in(folder, before(relative_to(link->natives.front().path, folder), "/"));
             return package_mentions(installation.files(), folder, signs) ||
                    (!contains(link->packages, top) && package_mentions(installation.files(), own, signs));
           });
  });
}

std::string library_opened(Objects& objects, const std::string& path, std::string_view start) {
  constexpr std::uint64_t largest_text_bytes = 16U << 20U;
  const auto& object = objects.get(path);
  const auto* strings = object.elf.section(".rodata");
  if (!object.linkage || !object.linkage->imports_symbol("dlopen") || strings == nullptr ||
      strings->sh_size > largest_text_bytes)
    return "";
  const auto file = objects.files().open(path);
  try {
    const auto text = file ? text_in_section(ByteReader(*file), *strings, start, start.size() + 8) : "";
    return text.substr(0, text.find_first_not_of("0123456789.", start.size()));
  } catch (const Damaged&) {
    return "";
  }
}

void open_named_libraries(const Installation& installation, const std::vector<Framework>& frameworks, Process& process,
                          Package& package) {
  for (const auto& start : notes_on(package.distribution).opens) {
    for (const auto& file : package.files) {
      const auto name = library_opened(installation.objects, file.path, start);
      if (name.empty() ||
          std::ranges::any_of(frameworks, [&](const Framework& one) { return one.process.find(name).has_value(); }))
        continue;
      for (auto& problem :
           process.try_open(name, Visibility::local, process.find(name_of(file.path)).value_or(0)).problems) {
        problem.costs_only_gpu = true;
        package.problems.push_back(std::move(problem));
      }
    }
  }
}

}  // namespace gpuready
