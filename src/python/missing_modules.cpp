// The modules that a program, or a package that it uses, would import in vain.
#include <span>

#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "facts/launch.hpp"
#include "model/package_notes.hpp"
#include "python/usage.hpp"

namespace gpuready {
namespace {

// Python may have these inside its program, or in lib-dynload.
constexpr std::string_view compiled_standard_modules =
    "sys time math cmath itertools builtins gc errno marshal atexit faulthandler posix pwd grp array select zlib "
    "binascii "
    "fcntl unicodedata syslog mmap resource readline termios pyexpat audioop spwd nis ossaudiodev";

bool provides(const Requirement& requirement, const Distribution* installed, std::string_view top) {
  const auto is_it = [&](const std::string& name) { return before(name, ".") == top; };
  return canonical_name(top) == requirement.name || contains(notes_on(requirement.name).modules, top) ||
         (installed != nullptr && std::ranges::any_of(installed->tops, is_it));
}

}  // namespace

bool Usage::is_standard(std::string_view top) const {
  if (top.starts_with('_') || is_among(top, compiled_standard_modules)) return true;
  return std::ranges::any_of(std::array{"lib", "lib64"}, [&](const char* library) {
    const auto stem =
        formatted("{}/{}/{}/{}", interpreter_->environment.base_prefix, library, interpreter_->library_name, top);
    return files_->exists(stem + ".py") || files_->exists(stem);
  });
}

bool Usage::is_missing(std::string_view top) const {
  if (!inventory_->holder_of(top).empty() || !inventory_->unreadable().empty()) return false;
  // An editable install may be served by a finder of its own, and setuptools serves distutils.
  const auto* namesake = inventory_->distribution(top == "distutils" ? "setuptools" : canonical_name(top));
  const bool has_finder = namesake != nullptr && std::ranges::any_of(namesake->tops, [](const std::string& own) {
                            return own.ends_with(".pth");
                          });
  // Where the standard library is not found, nothing can be said to be no part of it.
  return !has_finder && !is_standard(top) && is_standard("os");
}

// Several distributions may share a top-level folder, as cuda-pathfinder and cuda-bindings do.
bool Usage::lacks_part(const Requirement& requirement) const {
  const auto top = before(requirement.name, "-");
  const auto* installed = inventory_->distribution(requirement.name);
  if (top == requirement.name ||
      (installed != nullptr && (installed->tops != Strings{std::string(top)} || !installed->packages.empty())))
    return false;
  if (installed != nullptr) return inventory_->has_lost_sources(*installed);
  std::string part(after(requirement.name, "-"));
  std::ranges::replace(part, '-', '_');
  const auto may_have_it = [&](const ImportFolder& folder) {
    const auto shared = path_in(folder.path, top);
    // An ordinary package may make its parts in any way.
    return folder.has(top) && (files_->exists(shared + "/__init__.py") || !files_->glob(shared, part + ".*").empty() ||
                               !files_->glob(path_in(shared, part), "*.py").empty() ||
                               files_->exists(formatted("{}/{}/__init__.py", shared, part)));
  };
  return !inventory_->holder_of(top).empty() && std::ranges::none_of(inventory_->import_path().folders, may_have_it);
}

bool Usage::is_unmet(const Requirement& requirement) const {
  // These hold libraries, which the loader's model misses where they are needed, or are for compiling.
  if (is_among(before(requirement.name, "-"), "nvidia triton intel mkl") && notes_on(requirement.name).modules.empty())
    return false;
  if (const auto* installed = inventory_->distribution(requirement.name))
    return is_purged(*installed) || lacks_part(requirement);
  auto modules = notes_on(requirement.name).modules;
  std::ranges::replace(modules.emplace_back(requirement.name), '-', '_');
  return std::ranges::all_of(modules, [&](const std::string& top) { return inventory_->holder_of(top).empty(); });
}

std::optional<MissingModule> Usage::first_missing(const Distribution& distribution,
                                                  const std::vector<const Requirement*>& unmet) const {
  const auto described = [&](std::string_view module, const std::string& importer, const Requirement* requirement) {
    const auto* installed = requirement != nullptr ? inventory_->distribution(requirement->name) : nullptr;
    return MissingModule{.module = std::string(module),
                         .needed_by = distribution.name,
                         .importer = importer,
                         .requirement = installed != nullptr     ? installed->pinned()
                                        : requirement != nullptr ? requirement->name + requirement->specifiers
                                                                 : "",
                         .is_purged = installed != nullptr};
  };
  const auto& checked = notes_on(distribution.name).checked_requirements;
  const auto* vital = find_by(unmet, true, [&](const Requirement* one) { return contains(checked, one->name); });
  if (vital != nullptr && is_imported(distribution)) {
    const auto& modules = notes_on((*vital)->name).modules;
    return described(modules.empty() ? (*vital)->name : modules.front(), "", *vital);
  }
  std::optional<MissingModule> missing;
  // Then it may have copies of its own, and only the requirement's own name counts.
  bool is_redirected = false;
  const auto own_folder = distribution.folder->path;
  follow_to(distribution, [&](const ImportFollower::Import& import) {
    const auto top = before(import.statement.module, ".");
    is_redirected = is_redirected || (import.statement.module.empty() && !import.statement.ends_lead);
    const auto holder = before(relative_to(import.importer, own_folder), "/");
    if (top.empty() || !contains(distribution.tops, holder)) return false;
    const auto& [module, names, is_sure, ends_lead] = import.statement;
    const auto dotted =
        formatted("{}.{}", top, module == top && !names.empty() ? names.front() : before(after(module, "."), "."));
    if (const auto* part = find_by(unmet, canonical_name(dotted), &Requirement::name);
        part != nullptr && lacks_part(**part)) {
      missing = described(dotted, import.importer, *part);
      return true;
    }
    if (!is_missing(top)) return false;
    const auto* known = find_by(inventory_->requirements(distribution), true, [&](const Requirement& one) {
      return provides(one, inventory_->distribution(one.name), top);
    });
    if (known != nullptr || !is_redirected) missing = described(top, import.importer, known);
    return missing.has_value();
  });
  return missing;
}

std::vector<MissingModule> Usage::missing_modules() const {
  std::vector<MissingModule> missing;
  for (const auto& import : *program_ ? (*program_)->sure : Strings{}) {
    const auto top = top_module(import);
    if (contains(missing, top, &MissingModule::module) || contains((*program_)->local, top) || !is_missing(top))
      continue;
    const auto providers = inventory_->providers_of(top);
    const bool was_installed = !providers.empty() && is_purged(*providers.front());
    missing.push_back({.module = std::string(top),
                       .requirement = was_installed ? providers.front()->pinned() : "",
                       .is_purged = was_installed,
                       .is_in_doubt = !contains((*program_)->leading, top)});
  }
  const auto& all = inventory_->distributions();
  std::vector<std::optional<MissingModule>> lacks(all.size());
  std::vector<std::pair<std::size_t, std::vector<const Requirement*>>> doubted;
  for (const auto& one : all) {
    if (of(one.name) != Use::surely || inventory_->distribution(one.name) != &one || is_purged(one)) continue;
    auto unmet =
        filtered(plain_requirements(one), [&](const Requirement* requirement) { return is_unmet(*requirement); });
    if (!unmet.empty()) doubted.emplace_back(&one - all.data(), std::move(unmet));
  }
  in_parallel(doubted.size(), [&](std::size_t index) {
    lacks[doubted[index].first] = first_missing(all[doubted[index].first], doubted[index].second);
  });
  for (auto& lack : lacks) {
    if (lack) missing.push_back(std::move(*lack));
  }
  for (const auto& [top, place] : unlisted_) {
    if (contains(missing, top, &MissingModule::module) || !is_missing(top)) continue;
    const auto providers = inventory_->providers_of(top);
    const auto* extra = find_by(inventory_->requirements(*place.first), true,
                                [&](const Requirement& one) { return provides(one, nullptr, top); });
    missing.push_back({.module = top,
                       .needed_by = place.first->name,
                       .importer = place.second,
                       .requirement = !providers.empty() ? providers.front()->pinned()
                                      : extra != nullptr ? extra->name + extra->specifiers
                                                         : "",
                       .is_purged = !providers.empty()});
  }
  return missing;
}

}  // namespace gpuready
