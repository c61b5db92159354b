#include "python/usage.hpp"

#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "facts/launch.hpp"
#include "model/package_notes.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_sources_followed = 2500;
constexpr std::size_t most_sources_of_one = 100;
constexpr std::string_view framework_distributions = "torch tensorflow jax jaxlib cupy numba";
// Python may have these inside its program, or in lib-dynload.
constexpr std::string_view compiled_standard_modules =
    "sys time math cmath itertools builtins gc errno marshal atexit faulthandler posix pwd grp array select zlib "
    "binascii "
    "fcntl unicodedata syslog mmap resource readline termios pyexpat audioop spwd nis ossaudiodev";

// What `import NAME` means for a distribution.
Strings plain_imports(const Distribution& distribution) {
  Strings modules;
  for (const auto& top : distribution.tops) {
    const std::string name(before(top, ".py"));
    if ((top == name && !contains(distribution.packages, top)) || name.contains('.') || name.starts_with('_')) continue;
    if (canonical_name(name) == distribution.name) return {name};
    if (!is_among(name, "test tests docs doc examples example benchmarks scripts tools setup conftest"))
      modules.push_back(name);
  }
  const auto& known = notes_on(distribution.name).modules;
  if (!known.empty()) return known;
  // Among several, the one whose name is closest is the package, and the others are its tools.
  const auto own =
      filtered(modules, [&](const std::string& name) { return distribution.name.contains(canonical_name(name)); });
  return own.empty() && modules.size() == 1 ? modules : own;
}

bool is_for_gpus(std::string_view name) {
  return is_among(name, framework_distributions) || name.contains("-gpu") || name.contains("cuda") ||
         name.contains("-cu1");
}

bool provides(const Requirement& requirement, const Distribution* installed, std::string_view top) {
  const auto is_it = [&](const std::string& name) { return before(name, ".") == top; };
  return canonical_name(top) == requirement.name || contains(notes_on(requirement.name).modules, top) ||
         (installed != nullptr && std::ranges::any_of(installed->tops, is_it));
}

}  // namespace

bool is_purged(const Distribution& distribution) {
  const auto is_there = [&](const std::string& top) {
    return !top.ends_with(".libs") && !top.ends_with(".pth") && distribution.folder->has(top);
  };
  const auto is_code = [](const std::string& top) { return !top.ends_with(".pth"); };
  return !distribution.metadata.empty() && std::ranges::any_of(distribution.tops, is_code) &&
         std::ranges::none_of(distribution.tops, is_there);
}

Usage::Usage(Files& files, const Interpreter& interpreter, const Inventory& inventory,
             const std::optional<Program>& program)
    : files_(&files), interpreter_(&interpreter), inventory_(&inventory), program_(&program) {
  // One at a time, a network file system would make each wait for the last.
  const auto& all = inventory.distributions();
  in_parallel(all.size(), [&](std::size_t index) { static_cast<void>(inventory.requirements(all[index])); });
  for (const auto& one : all) {
    for (const auto* requirement : plain_requirements(one)) required_.insert(requirement->name);
  }
  if (!program) {
    others_ = Use::surely;
    return;
  }
  if (program->is_dynamic) others_ = Use::possibly;
  std::set<std::string_view> tops;
  for (const auto& import : program->sure) tops.insert(top_module(import));
  for (const auto top : tops) mark_module(top, Use::surely, true);
  for (const auto& top : program->possible) mark_module(top, Use::possibly, true);
  for (const auto top : tops) mark_unlisted_imports(top);
  // Nothing at all is known of it.
  if (program->is_dynamic && program->possible.empty() && tops.empty()) others_ = Use::surely;
}

std::optional<Use> Usage::of(const std::string& name) const {
  const auto found = uses_.find(name);
  return found == uses_.end() || others_ == Use::surely ? others_ : found->second;
}

std::optional<Use> Usage::of_module(std::string_view top) const {
  auto use = of(canonical_name(top));
  for (const auto* provider : inventory_->providers_of(top)) {
    if (const auto other = of(provider->name); other && (!use || other < use)) use = other;
  }
  return use;
}

std::vector<const Requirement*> Usage::plain_requirements(const Distribution& distribution) const {
  std::vector<const Requirement*> plain;
  for (const auto& requirement : inventory_->requirements(distribution)) {
    if (requirement.applies(interpreter_->environment.python_version.value_or(Version(3, 12))))
      plain.push_back(&requirement);
  }
  return plain;
}

void Usage::mark(const Distribution& distribution, Use use) {
  const auto [entry, is_new] = uses_.try_emplace(distribution.name, use);
  if (!is_new && entry->second <= use) return;
  entry->second = use;
  for (const auto* requirement : plain_requirements(distribution)) {
    if (const auto* installed = inventory_->distribution(requirement->name)) mark(*installed, use);
  }
  const auto frameworks = filtered(notes_on(distribution.name).runs_on,
                                   [&](const std::string& one) { return !inventory_->holder_of(one).empty(); });
  for (const auto& framework : frameworks) mark_module(framework, frameworks.size() == 1 ? use : Use::possibly, false);
}

void Usage::mark_module(std::string_view top, Use use, bool is_named) {
  const auto holder = inventory_->holder_of(top);
  const auto providers =
      holder.empty() && !is_named ? std::vector<const Distribution*>{} : inventory_->providers_of(top);
  for (const auto* provider : providers) {
    mark(*provider, use);
    if (is_named && use == Use::surely) named_.insert(provider->name);
    // Its extras may be what the program wants of it.
    for (const auto& requirement : is_named ? inventory_->requirements(*provider) : std::vector<Requirement>{}) {
      const auto* extra = inventory_->distribution(requirement.name);
      if (requirement.is_extra && extra != nullptr && is_for_gpus(extra->name)) mark(*extra, Use::possibly);
    }
  }
  if (holder.empty()) return;
  uses_.try_emplace(canonical_name(top), use);
  if (!is_named || is_among(top, framework_distributions)) return;
  // Nothing lists what a project of the user's own needs.
  if (std::ranges::all_of(providers,
                          [](const Distribution* one) { return one->metadata.empty() || one->tops.empty(); }))
    others_ = others_.value_or(Use::possibly);
  // Many packages leave the framework out of their requirements, so that pip does not replace it.
  for (const auto& statement :
       statements_in(files_->text(formatted("{}/{}/__init__.py", holder, top), largest_source_bytes))) {
    const auto other = before(statement.module, ".");
    if (!other.empty() && other != top) mark_module(other, statement.is_sure ? use : Use::possibly, false);
  }
}

// A part of a package may need one of its extras, and some packages list no requirements at all.
void Usage::mark_unlisted_imports(std::string_view top) {
  const auto providers = inventory_->providers_of(top);
  if (providers.size() != 1 || top == "numpy" || is_among(top, framework_distributions)) return;
  const auto imports =
      filtered((*program_)->sure, [&](const std::string& import) { return top_module(import) == top; });
  const auto& requirements = inventory_->requirements(*providers.front());

  const bool is_part = std::ranges::any_of(imports, [&](const std::string& import) { return import != top; });
  const auto is_open = [&](const Requirement& one) {
    return one.is_extra && of(one.name) != Use::surely && (is_part || uses_.contains(one.name));
  };
  const auto is_left_out = [&](std::string_view name) {
    return !of_module(name) && !inventory_->holder_of(name).empty();
  };
  if (!plain_requirements(*providers.front()).empty() && std::ranges::none_of(requirements, is_open) &&
      std::ranges::none_of(words(framework_distributions), is_left_out))
    return;
  std::optional<ImportFollower> follower;
  const auto visit = [&](const ImportFollower::Import& import) {
    const auto other = before(import.statement.module, ".");
    if (import.statement.module.empty() && !import.statement.ends_lead) follower->stop();
    if (other.empty() || other == top || follower->has_stopped() ||
        !unlisted_.try_emplace(std::string(other), providers.front(), import.importer).second)
      return;
    mark_module(other, Use::surely, false);
  };
  const auto holder = inventory_->holder_of(top);
  follower.emplace(*files_,
                   ImportFollower::Guide{.holder_of = [&](std::string_view name) { return name == top ? holder : ""; },
                                         .visit = visit,
                                         .follows_possible = false,
                                         .most_sources = most_sources_of_one,
                                         .python = interpreter_->environment.python_version});
  for (const auto& import : imports) follower->import(import);
}

std::set<std::string> Usage::required_by(const Distribution& distribution) const {
  std::set<std::string> names;
  for (std::vector waiting{&distribution}; !waiting.empty();) {
    const auto* next = waiting.back();
    waiting.pop_back();
    for (const auto* requirement : plain_requirements(*next)) {
      const auto* installed = inventory_->distribution(requirement->name);
      if (installed != nullptr && names.insert(installed->name).second) waiting.push_back(installed);
    }
  }
  return names;
}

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

bool Usage::is_required_by_native_code(const Distribution& distribution) const {
  return std::ranges::any_of(named_, [&](const std::string& name) {
    const auto* named = inventory_->distribution(name);
    return named != nullptr && !named->natives.empty() &&
           contains(plain_requirements(*named), distribution.name, &Requirement::name);
  });
}

// Several distributions may share a top-level folder, as cuda-pathfinder and cuda-bindings do.
bool Usage::lacks_part(const Requirement& requirement) const {
  const auto top = before(requirement.name, "-");
  const auto* installed = inventory_->distribution(requirement.name);
  if (top == requirement.name ||
      (installed != nullptr && (installed->tops != Strings{std::string(top)} || !installed->packages.empty())))
    return false;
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
  if (is_among(before(requirement.name, "-"), "nvidia triton intel mkl")) return false;
  if (const auto* installed = inventory_->distribution(requirement.name))
    return is_purged(*installed) || lacks_part(requirement);
  auto modules = notes_on(requirement.name).modules;
  std::ranges::replace(modules.emplace_back(requirement.name), '-', '_');
  return std::ranges::all_of(modules, [&](const std::string& top) { return inventory_->holder_of(top).empty(); });
}

void Usage::follow_to(const Distribution& goal,
                      const std::function<bool(const ImportFollower::Import&)>& is_found) const {
  std::map<std::string, std::string, std::less<>> holders;
  const auto leads_there = [&](const Distribution* one) {
    return one == &goal || required_by(*one).contains(goal.name);
  };
  const auto holder_of = [&](std::string_view top) {
    const auto [entry, is_new] = holders.try_emplace(std::string(top));
    if (is_new && std::ranges::any_of(inventory_->providers_of(top), leads_there))
      entry->second = inventory_->holder_of(top);
    return entry->second;
  };
  std::optional<ImportFollower> follower;
  const auto visit = [&](const ImportFollower::Import& import) {
    if (!follower->has_stopped() && is_found(import)) follower->stop();
  };
  follower.emplace(*files_, ImportFollower::Guide{.holder_of = holder_of,
                                                  .visit = visit,
                                                  .follows_possible = false,
                                                  .most_sources = most_sources_followed,
                                                  .python = interpreter_->environment.python_version});
  auto imports = others_ != Use::surely ? (*program_)->sure : plain_imports(goal);
  // Those that were installed for their own sake may go deeper into it.
  for (const auto& other :
       others_ == Use::surely ? std::span(inventory_->distributions()) : std::span<const Distribution>{}) {
    if (!is_required(other.name) && leads_there(&other)) append(imports, plain_imports(other));
  }
  for (const auto& import : imports) follower->import(import);
}

bool Usage::is_imported(const Distribution& distribution) const {
  if (others_ == Use::surely || is_named(distribution.name)) return true;
  if (std::ranges::any_of(distribution.tops, [&](const std::string& top) { return unlisted_.contains(top); }))
    return true;
  bool is_reached = false;
  follow_to(distribution, [&](const ImportFollower::Import& import) {
    const auto is_it = [&](const std::string& top) { return before(top, ".") == before(import.statement.module, "."); };
    return is_reached = std::ranges::any_of(distribution.tops, is_it);
  });
  return is_reached;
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
    const auto dotted = formatted("{}.{}", top, before(after(import.statement.module, "."), "."));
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
    if (contains(missing, top, &MissingModule::module) || !is_missing(top)) continue;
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
