#include "python/usage.hpp"

#include <span>

#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "facts/launch.hpp"
#include "model/package_notes.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_sources_followed = 2500;
constexpr std::size_t most_sources_of_one = 100;
constexpr std::string_view framework_distributions = "torch tensorflow jax jaxlib cupy numba";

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
    // conda leaves these out of the metadata.
    for (const auto& name : notes_on(one.name).strict_pins) required_.insert(name);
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

  if (!plain_requirements(*providers.front()).empty() && std::ranges::none_of(requirements, is_open) &&
      std::ranges::none_of(words(framework_distributions), [&](std::string_view name) { return is_left_out(name); }))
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

bool Usage::is_required_directly(const Distribution& distribution) const {
  return std::ranges::any_of(named_, [&](const std::string& name) {
    const auto* named = inventory_->distribution(name);
    return named != nullptr && contains(plain_requirements(*named), distribution.name, &Requirement::name);
  });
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

}  // namespace gpuready
