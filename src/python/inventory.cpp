#include "python/inventory.hpp"

#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"

namespace gpuready {
namespace {

constexpr int deepest_package = 12;

std::optional<Distribution> distribution_in(const ImportFolder& folder, std::string_view entry) {
  if (!entry.ends_with(".dist-info") && !entry.ends_with(".egg-info")) return std::nullopt;
  const auto stem = entry.substr(0, entry.rfind('.'));
  // The version starts at the first dash before a digit; old tools left dashes in names.
  auto dash = stem.find('-');
  while (dash != std::string_view::npos && !(dash + 1 < stem.size() && is_digit(stem[dash + 1])))
    dash = stem.find('-', dash + 1);
  return Distribution{.name = canonical_name(stem.substr(0, dash)),
                      .version = std::string(dash == std::string_view::npos ? "" : before(stem.substr(dash + 1), "-")),
                      .metadata = path_in(folder.path, entry),
                      .folder = &folder};
}

std::vector<CondaPackage> list_conda_packages(Files& files, const std::string& prefix) {
  std::vector<CondaPackage> packages;
  // Records reach 4 MB, and their names say most of what is needed: NAME-VERSION-BUILD.json.
  for (const auto& record : files.glob(path_in(prefix, "conda-meta"), "*-*-*.json")) {
    const auto stem = before(name_of(record), ".json");
    const auto build = stem.rfind('-');
    const auto version = stem.rfind('-', build - 1);
    packages.push_back({.name = std::string(stem.substr(0, version)),
                        .version = std::string(stem.substr(version + 1, build - version - 1)),
                        .build = std::string(stem.substr(build + 1)),
                        .record = record});
  }
  return packages;
}

struct RecordLine {
  std::string_view path;
  std::string_view whole;
};

RecordLine take_record_line(std::string_view& rest) {
  const auto line = before(rest, "\n");
  rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  return {line.starts_with('"') ? before(line.substr(1), "\"") : before(line, ","), line};
}

std::optional<std::uint64_t> recorded_bytes(std::string_view line) {
  return parse_number<std::uint64_t>(trim(line.substr(line.rfind(',') + 1)));
}

// Mixing installers leaves two sets of metadata for one package. The true one has the fewest files that differ.
std::pair<int, std::optional<Version>> likelihood(Files& files, const Distribution& distribution) {
  constexpr int most_files = 100;
  const auto record = files.text(path_in(distribution.metadata, "RECORD"));
  int looked = 0;
  int differing = 0;
  for (std::string_view rest = record; !rest.empty() && looked < most_files;) {
    const auto [path, line] = take_record_line(rest);
    if (std::ranges::count(path, '/') > 1 || !path.ends_with(".py") || !recorded_bytes(line)) continue;
    ++looked;
    const auto info = files.info(path_in(distribution.folder->path, path));
    if (!info || info->size_bytes != recorded_bytes(line)) ++differing;
  }
  return {-differing, Version::parse(distribution.version)};
}

bool is_importable_name(std::string_view name) {
  return !name.contains('.') && !name.contains('-') && !name.starts_with('~') && name != "__pycache__";
}

}  // namespace

bool is_library_name(std::string_view name) {
  const auto place = name.rfind(".so");
  return place != std::string_view::npos && place > 0 &&
         name.substr(place + 3).find_first_not_of(".0123456789") == std::string_view::npos;
}

Inventory::Inventory(Files& files, const Interpreter& interpreter)
    : files_(&files), path_(read_import_path(files, interpreter)), unreadable_(path_.unreadable) {
  for (const auto& folder : path_.folders) {
    for (const auto& entry : folder.entries) {
      if (auto found = distribution_in(folder, entry.name); found && !entry.name.starts_with('~')) {
        const auto [first, is_new] = first_by_name_.try_emplace(found->name, distributions_.size());
        if (!is_new && distributions_[first->second].folder == &folder &&
            likelihood(files, *found) > likelihood(files, distributions_[first->second]))
          first->second = distributions_.size();
        distributions_.push_back(std::move(*found));
      }
    }
  }
  if (interpreter.environment.kind == EnvironmentKind::conda) {
    conda_packages_ = list_conda_packages(files, interpreter.environment.prefix);
  }
}

void Inventory::note_unreadable(const std::string& path, const FileError& error) {
  const std::scoped_lock lock(mutex_);
  (error.is_absent() || error.number == ELOOP ? broken_links_ : unreadable_)
      .push_back({.path = path, .reason = error.reason});
}

void Inventory::read_record(Distribution& distribution) {
  if (!distribution.metadata.ends_with(".dist-info")) return;
  const auto record = files_->read(path_in(distribution.metadata, "RECORD"));
  if (!record) return;
  for (std::string_view rest = *record; !rest.empty();) {
    const auto [path, line] = take_record_line(rest);
    const auto top = before(path, "/");
    if (top == ".." || top.empty()) continue;
    if (distribution.tops.empty() || distribution.tops.back() != top) add_once(distribution.tops, top);
    if (path.substr(top.size()) == "/__init__.py") distribution.packages.emplace_back(top);
    if (path.ends_with(".py") || path.ends_with(".pyc") || path.ends_with(".h")) continue;
    // What lies under include/ is never loaded.
    if (!(is_library_name(name_of(path)) || path.ends_with("/bin/ptxas")) || path.contains("/include/")) continue;
    distribution.natives.push_back(
        {.path = path_in(distribution.folder->path, path), .recorded_bytes = recorded_bytes(line)});
  }
  std::erase_if(distribution.tops, [](const auto& top) { return top.ends_with("-info") || top == "__pycache__"; });
}

// A project's folder can hold a data set, so the walk leaves packages only for a level or two (pkg/lib, pkg/build/lib).
void Inventory::walk(const std::string& folder, int plain_levels, int depth, Distribution& distribution) {
  const auto entries = files_->list(folder);
  if (!entries) return note_unreadable(folder, entries.error());
  const bool is_package = contains(*entries, "__init__.py", &FolderEntry::name);
  if (!is_package && plain_levels == 0) return;
  for (const auto& entry : *entries) {
    if (entry.kind != FileKind::folder) {
      if (is_library_name(entry.name)) distribution.natives.push_back({.path = path_in(folder, entry.name)});
    } else if (is_importable_name(entry.name) && entry.name != "include" && depth < deepest_package) {
      walk(path_in(folder, entry.name), is_package ? 2 : plain_levels - 1, depth + 1, distribution);
    }
  }
}

void Inventory::add_unclaimed() {
  std::set<std::pair<const ImportFolder*, std::string_view>> claimed;
  for (const auto& distribution : distributions_) {
    for (const auto& top : distribution.tops) claimed.emplace(distribution.folder, top);
  }
  std::vector<Distribution> found;
  for (const auto& folder : path_.folders) {
    for (const auto& entry : folder.entries) {
      const bool is_module = is_library_name(entry.name);
      if (claimed.contains({&folder, entry.name})) continue;
      if (is_module || (entry.kind != FileKind::regular && is_importable_name(entry.name))) {
        found.push_back({.name = canonical_name(before(entry.name, ".")), .folder = &folder, .tops = {entry.name}});
        if (is_module) found.back().natives.push_back({.path = path_in(folder.path, entry.name)});
      }
    }
  }
  for (const auto& [name, folder] : path_.editable) {
    if (package_folder(name) == folder) found.push_back({.name = canonical_name(name), .tops = {name}});
    for (const auto& module : files_->glob(parent_of(folder), std::string(name_of(folder)) + ".*so")) {
      found.push_back(
          {.name = canonical_name(name), .tops = {std::string(name_of(module))}, .natives = {{.path = module}}});
    }
  }
  in_parallel(found.size(), [&](std::size_t index) {
    auto& package = found[index];
    if (!package.natives.empty()) return;
    if (package.folder == nullptr) return walk(path_.editable.at(package.tops.front()), 1, 0, package);
    const auto path = path_in(package.folder->path, package.tops.front());
    if (package.folder->is_site() || files_->exists(path + "/__init__.py")) walk(path, 3, 0, package);
  });
  for (auto& package : found) {
    if (package.natives.empty()) continue;
    // An egg, an editable install or a distribution's package has metadata that lists no files.
    if (const auto* known = distribution(package.name)) package.version = known->version;
    distributions_.push_back(std::move(package));
  }
}

void Inventory::find_native_files() {
  in_parallel(distributions_.size(), [&](std::size_t index) { read_record(distributions_[index]); });
  add_unclaimed();
  for (const auto& distribution : distributions_) {
    for (const auto& native : distribution.natives)
      natives_by_name_.emplace(name_of(native.path), std::pair(&distribution, &native));
  }
  for (auto* paths : {&unreadable_, &broken_links_}) std::ranges::sort(*paths, {}, &BadPath::path);
}

std::optional<std::string> Inventory::package_folder(const std::string& name) const {
  // A folder without __init__.py is a namespace, which any real package further on beats.
  std::optional<std::string> fallback;
  for (const auto& folder : path_.folders) {
    if (!folder.has(name)) continue;
    auto path = path_in(folder.path, name);
    if (files_->exists(path + "/__init__.py")) return path;
    if (!fallback && folder.is_site()) fallback = std::move(path);
  }
  const auto editable = path_.editable.find(name);
  return fallback || editable == path_.editable.end() ? fallback : editable->second;
}

std::optional<std::string> Inventory::installed_folder(const std::string& name, const std::string& pattern) const {
  const auto folder = package_folder(name);
  const auto is_its = [&](const Distribution& one) { return !one.metadata.empty() && matches(pattern, one.name); };
  return folder && (files_->exists(*folder + "/__init__.py") || std::ranges::any_of(distributions_, is_its))
             ? folder
             : std::nullopt;
}

bool Inventory::has_numpy2() const {
  const auto* numpy = distribution("numpy");
  return numpy != nullptr && Version::parse(numpy->version) >= Version(2);
}

const Distribution* Inventory::distribution(std::string_view name) const {
  const auto found = first_by_name_.find(name);
  return found == first_by_name_.end() ? nullptr : &distributions_[found->second];
}

const CondaPackage* Inventory::conda_package(std::string_view name) const {
  return find_by(conda_packages_, name, &CondaPackage::name);
}

const std::vector<Requirement>& Inventory::requirements(const Distribution& distribution) const {
  return requirements_.get(distribution.metadata, [&] {
    const auto path = path_in(distribution.metadata, "METADATA");
    // The headers end at an empty line. After them may come a whole manual, and among them a whole licence.
    auto text = distribution.metadata.empty() ? "" : files_->read(path, 16U << 10U).value_or("");
    if (text.size() == 16U << 10U && !text.contains("\n\n")) text = files_->read(path, 192U << 10U).value_or("");
    return requirements_in(text);
  });
}

std::string Inventory::holder_of(std::string_view top) const {
  const std::string name(top);
  for (const auto& folder : path_.folders) {
    // As in NAME.py and NAME.cpython-312-x86_64-linux-gnu.so.
    const auto module = std::ranges::lower_bound(folder.entries, name + ".", {}, &FolderEntry::name);
    const auto is_module = [&](const FolderEntry& entry) {
      return entry.name.starts_with(name + ".") && (entry.name.ends_with(".py") || entry.name.ends_with(".so"));
    };
    if (folder.has(name) ||
        std::any_of(module, module + std::min<std::ptrdiff_t>(folder.entries.end() - module, 4), is_module))
      return folder.path;
  }
  const auto editable = path_.editable.find(name);
  return editable == path_.editable.end() ? "" : parent_of(editable->second);
}

std::vector<const Distribution*> Inventory::providers_of(std::string_view top) const {
  std::vector<const Distribution*> providers;
  const auto name = canonical_name(top);
  for (const auto& one : distributions_) {
    const auto is_it = [&](const std::string& own) { return before(own, ".") == top && !own.ends_with(".libs"); };
    if (one.tops.empty() ? one.name == name : std::ranges::any_of(one.tops, is_it)) providers.push_back(&one);
  }
  return providers;
}

int Inventory::changed_files(const Distribution& distribution) const {
  return -likelihood(*files_, distribution).first;
}

std::vector<std::pair<const Distribution*, const NativeFile*>> Inventory::natives_named(std::string_view name) const {
  std::vector<std::pair<const Distribution*, const NativeFile*>> found;
  for (auto [next, end] = natives_by_name_.equal_range(name); next != end; ++next) found.push_back(next->second);
  return found;
}

bool Inventory::has_lost_sources(const Distribution& distribution) const {
  constexpr int most_files = 5;
  const auto record = files_->text(path_in(distribution.metadata, "RECORD"));
  int lost = 0;
  for (std::string_view rest = record; !rest.empty() && lost < most_files;) {
    const auto [path, line] = take_record_line(rest);
    // A shared folder's own __init__.py may be another's too.
    if (!path.ends_with(".py") || std::ranges::count(path, '/') < 2) continue;
    if (files_->exists(path_in(distribution.folder->path, path))) return false;
    ++lost;
  }
  return lost > 0;
}

}  // namespace gpuready
