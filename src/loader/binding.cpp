// The half of the loader that matches versions and symbols, and works out why a match failed.
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "loader/process.hpp"

namespace gpuready {
namespace {

// "GLIBCXX_3.4.30" is 3.4.30 of the series "GLIBCXX_".
std::string_view series_of(std::string_view version) { return version.substr(0, version.rfind('_') + 1); }
std::optional<Version> number_of(std::string_view version) {
  return Version::parse(version.substr(series_of(version).size()));
}

std::string newest_in_series(const Strings& versions, std::string_view like) {
  std::string newest;
  for (const auto& version : versions) {
    if (series_of(version) == series_of(like) && number_of(version) > number_of(newest)) newest = version;
  }
  return newest;
}

// cuInit and zeInit, but not cublasCreate or a package's own cuda_forward.
bool is_driver_call(std::string_view name) {
  const auto prefix = name.substr(0, name.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
  return prefix != name && is_among(prefix, "cu cuvid cudbg nvml ze zel zer zes zet");
}

}  // namespace

void Process::bind(std::size_t first, const std::vector<std::size_t>& scope, std::vector<LoadProblem>& problems) const {
  // Each stage is the cause of all that would go wrong in the next.
  for (auto index = first; problems.empty() && index < loaded_.size(); ++index) {
    if (auto problem = check_versions(index)) problems.push_back(std::move(*problem));
  }
  const auto is_opaque = [&](std::size_t index) {
    return loaded_[index].object != nullptr && loaded_[index].linkage() == nullptr;
  };
  if (std::ranges::any_of(scope, is_opaque)) return;
  // The real loader also binds the deepest first.
  for (auto index = loaded_.size(); problems.empty() && index-- > first;) {
    if (auto problem = check_symbols(index, scope)) problems.push_back(std::move(*problem));
  }
}

std::optional<LoadProblem> Process::check_versions(std::size_t index) const {
  const auto* linkage = loaded_[index].linkage();
  if (linkage == nullptr) return std::nullopt;
  const VersionNeed* worst = nullptr;
  std::size_t provider = 0;
  for (const auto& need : linkage->version_needs) {
    const auto library = find(need.file);
    const auto* offered = library ? loaded_[*library].linkage() : nullptr;
    // The loader only warns where a library has no versions at all.
    if (need.weak || offered == nullptr || offered->version_definitions.empty()) continue;
    if (contains(offered->version_definitions, need.name)) continue;
    const bool newer = worst != nullptr && series_of(need.name) == series_of(worst->name) &&
                       number_of(need.name) > number_of(worst->name);
    if (worst == nullptr || newer) std::tie(worst, provider) = std::pair(&need, *library);
  }
  if (worst == nullptr) return std::nullopt;
  const auto suffices = [&](const Linkage& copy) { return contains(copy.version_definitions, worst->name); };
  return LoadProblem{.fault = LoadFault::missing_version,
                     .requester = loaded_[index].choice.path,
                     .need = worst->name,
                     .provider = loaded_[provider].choice,
                     .provider_has = newest_in_series(loaded_[provider].linkage()->version_definitions, worst->name),
                     .better_copy = copy_that(suffices, provider, index)};
}

bool Process::is_supplied_elsewhere(const Import& import, const std::vector<std::size_t>& scope) const {
  if (import.version != nullptr) {
    const auto library = find(import.version->file);
    return library && loaded_[*library].object == nullptr;
  }
  if (!started_) return true;
  const auto is_driver = [&](std::size_t index) { return loaded_[index].object == nullptr; };
  return is_driver_call(import.name) && std::ranges::any_of(scope, is_driver);
}

std::optional<LoadProblem> Process::check_symbols(std::size_t index, const std::vector<std::size_t>& scope) const {
  const auto* linkage = loaded_[index].linkage();
  if (linkage == nullptr) return std::nullopt;
  std::vector<const Exports*> candidates;
  for (const auto member : scope) {
    if (member != index && loaded_[member].linkage() != nullptr)
      candidates.push_back(&loaded_[member].linkage()->exports);
  }
  std::vector<const Import*> missing;
  for (const auto& import : linkage->imports) {
    const auto found =
        std::ranges::find_if(candidates, [&](const Exports* exports) { return exports->defines(import); });
    if (found != candidates.end()) {
      // Only whether it is defined matters here, and most symbols come from a few libraries.
      std::rotate(candidates.begin(), found, found + 1);
    } else if (!is_supplied_elsewhere(import, scope)) {
      missing.push_back(&import);
    }
  }
  if (missing.empty()) return std::nullopt;
  const auto& import = *missing.front();
  LoadProblem problem{.fault = LoadFault::missing_symbol,
                      .requester = loaded_[index].choice.path,
                      .need = std::string(import.name),
                      .more = static_cast<int>(missing.size() - 1)};
  // A version names the library that should have had it. Otherwise it is whichever has another copy that does.
  const auto named = import.version == nullptr ? std::nullopt : find(import.version->file);
  for (const auto library : named ? std::vector{*named} : closure(index)) {
    if (library == index) continue;
    problem.better_copy = copy_that([&](const Linkage& copy) { return copy.exports.defines(import); }, library, index);
    if (named || !problem.better_copy.empty()) problem.provider = loaded_[library].choice;
    if (problem.provider) break;
  }
  return problem;
}

std::string Process::copy_that(const std::function<bool(const Linkage&)>& suffices, std::size_t provider,
                               std::size_t requester) const {
  const auto* linkage = loaded_[provider].linkage();
  const auto& name = linkage != nullptr && !linkage->soname.empty() ? linkage->soname : loaded_[provider].choice.name;
  Strings copies;
  search(name, requester, [&](const LibraryChoice& candidate) {
    copies.push_back(candidate.path);
    return false;
  });
  if (other_copies_) append(copies, other_copies_(name));
  for (const auto& path : copies) {
    const auto& copy = system_->objects().get(path);
    if (is_loadable(path) && copy.linkage && suffices(*copy.linkage)) return path;
  }
  return {};
}

LoadProblem Process::missing_library(const std::string& name, std::size_t requester) const {
  LoadProblem problem{.requester = requester < loaded_.size() ? loaded_[requester].choice.path : "", .need = name};
  Strings tried{name};
  if (!name.contains('/')) {
    tried.clear();
    for (const auto* folder : folders_for(requester)) add_once(problem.searched, tidy_path(folder->path));
    search(name, requester, [&](const LibraryChoice& candidate) {
      // A listing showed these, so one that does not open is a broken link or is closed to this user.
      if (candidate.reason != LoadReason::default_folder) tried.push_back(candidate.path);
      return false;
    });
  }
  for (const auto& path : tried) {
    const auto& object = system_->objects().get(path);
    if (object.error && object.error->is_absent() && name.contains('/')) continue;
    problem.provider = LibraryChoice{.name = name, .path = path};
    problem.provider_has = !object.error               ? "is built for " + object.elf.machine()
                           : object.error->is_absent() ? "is a link to a file that is gone"
                                                       : object.error->reason;
    break;
  }
  for (const auto& path : other_copies_ ? other_copies_(name) : Strings{}) {
    if (problem.better_copy.empty() && is_loadable(path)) problem.better_copy = path;
  }
  return problem;
}

}  // namespace gpuready
