#include "loader/process.hpp"

#include <span>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "facts/components.hpp"

namespace gpuready {

// The order of ld.so(8).
std::vector<const SearchFolder*> Process::folders_for(std::size_t requester) const {
  std::vector<const SearchFolder*> folders;
  const auto take = [&](const std::vector<SearchFolder>& list, LoadReason reason) {
    for (const auto& folder : list) {
      if (folder.reason == reason) folders.push_back(&folder);
    }
  };
  const auto* linkage = requester < loaded_.size() ? loaded_[requester].linkage() : nullptr;
  if (!loaded_.empty() && (linkage == nullptr || !linkage->runpath)) {
    bool reached_program = false;
    for (std::optional index = requester; index; index = loaded_[*index].parent) {
      take(*loaded_[*index].own_path, LoadReason::rpath);
      reached_program = *index == 0;
    }
    if (started_ && !reached_program) take(*loaded_[0].own_path, LoadReason::rpath);
  }
  take(system_->library_path(), LoadReason::ld_library_path);
  if (linkage != nullptr) take(*loaded_[requester].own_path, LoadReason::runpath);
  return folders;
}

void Process::search(const std::string& name, std::size_t requester,
                     const std::function<bool(const LibraryChoice&)>& enough) const {
  auto& objects = system_->objects();
  for (const auto* folder : folders_for(requester)) {
    const auto offer = [&](const std::string& place) {
      return objects.may_hold(place, name) &&
             enough({.name = name, .path = path_in(place, name), .reason = folder->reason, .entry = folder->entry});
    };
    const auto offer_level = [&](const auto& level) { return offer(path_in(folder->path, "glibc-hwcaps/" + level)); };
    if (objects.may_hold(folder->path, "glibc-hwcaps") && std::ranges::any_of(system_->cpu_levels(), offer_level))
      return;
    if (offer(folder->path)) return;
  }
  const auto* linkage = requester < loaded_.size() ? loaded_[requester].linkage() : nullptr;
  const bool no_defaults = linkage != nullptr && linkage->skips_default_folders;
  for (const auto& path : defaults_->cached(name)) {
    if (no_defaults && contains(defaults_->folders, parent_of(path))) continue;
    if (enough({.name = name, .path = path, .reason = LoadReason::loader_cache})) return;
  }
  for (const auto& folder : no_defaults ? Strings{} : defaults_->folders) {
    if (enough({.name = name, .path = path_in(folder, name), .reason = LoadReason::default_folder, .entry = folder}))
      return;
  }
}

// The loader passes over a file that it cannot open or that is for another machine, but stops at a damaged one.
bool Process::is_loadable(const std::string& path) const {
  const auto& object = system_->objects().get(path);
  return !object.error && (object.damage || machine_.empty() || object.elf.machine() == machine_);
}

LibraryChoice Process::locate(const std::string& name, std::size_t caller) const {
  if (const auto index = find(name)) return loaded_[*index].choice;
  LibraryChoice found{.name = name, .reason = LoadReason::not_found};
  if (name.contains('/')) {
    if (!system_->objects().get(name).error) found = {.name = std::string(name_of(name)), .path = name};
    return found;
  }
  search(name, caller, [&](const LibraryChoice& candidate) {
    if (is_loadable(candidate.path)) found = candidate;
    return found.reason != LoadReason::not_found;
  });
  return found;
}

std::optional<std::size_t> Process::find(std::string_view name) const {
  const auto found = names_.find(name);
  return found == names_.end() ? std::nullopt : std::optional(found->second);
}

std::size_t Process::add(const Object* object, LibraryChoice choice, const std::string& origin,
                         std::optional<std::size_t> parent) {
  Loaded loaded{.object = object, .choice = std::move(choice), .parent = parent};
  std::vector<SearchFolder> own_path;
  if (const auto* linkage = loaded.linkage()) {
    own_path = linkage->runpath ? system_->expand(*linkage->runpath, LoadReason::runpath, origin)
                                : system_->expand(linkage->rpath, LoadReason::rpath, origin);
    if (!linkage->soname.empty()) names_.try_emplace(linkage->soname, loaded_.size());
  }
  if (machine_.empty() && object != nullptr) machine_ = object->elf.machine();
  loaded.own_path = std::make_shared<const std::vector<SearchFolder>>(std::move(own_path));
  loaded_.push_back(std::move(loaded));
  return loaded_.size() - 1;
}

std::optional<std::size_t> Process::map(const std::string& name, std::optional<std::size_t> parent,
                                        std::size_t requester, std::vector<LoadProblem>& problems) {
  if (const auto index = find(name)) return index;
  auto choice = locate(name, requester);
  const auto remember = [&](std::size_t index) { return names_[name] = index; };
  if (is_driver_library(name)) return remember(add(nullptr, std::move(choice), "", parent));
  if (choice.reason == LoadReason::not_found) {
    if (!contains(problems, name, &LoadProblem::need)) problems.push_back(missing_library(name, requester));
    return std::nullopt;
  }
  const auto& object = system_->objects().get(choice.path);
  if (object.damage || (!machine_.empty() && object.elf.machine() != machine_)) {
    problems.push_back({.fault = object.damage ? LoadFault::damaged : LoadFault::wrong_machine,
                        .requester = choice.path,
                        .need = object.damage.value_or(object.elf.machine()),
                        .provider = choice});
    return std::nullopt;
  }
  // One file is loaded once, by whatever name.
  const auto same = std::ranges::find(loaded_, &object, &Loaded::object);
  if (same != loaded_.end()) return remember(static_cast<std::size_t>(same - loaded_.begin()));
  // A library's $ORIGIN is the folder that it was opened in, even if it is a symlink.
  const auto origin = parent_of(choice.path);
  return remember(add(&object, std::move(choice), origin, parent));
}

// On a network file system each file is several waits, so those of one level are read side by side.
void Process::prefetch_needs(std::size_t first, std::size_t end) const {
  Strings paths;
  for (auto index = first; index < end; ++index) {
    if (loaded_[index].linkage() == nullptr) continue;
    for (const auto& name : loaded_[index].linkage()->needed) {
      if (find(name) || is_driver_library(name) || name.contains('/')) continue;
      search(name, index, [&](const LibraryChoice& candidate) {
        add_once(paths, candidate.path);
        return true;
      });
    }
  }
  system_->objects().prefetch(std::move(paths));
}

void Process::map_needs(std::size_t first, std::vector<LoadProblem>& problems) {
  for (auto end = loaded_.size(); first < end; first = std::exchange(end, loaded_.size())) {
    prefetch_needs(first, end);
    for (auto index = first; index < end; ++index) {
      const auto* linkage = loaded_[index].linkage();
      for (const auto& name : linkage == nullptr ? std::span<const std::string>{} : linkage->needed) {
        const auto origin = parent_of(loaded_[index].choice.path);
        const auto spelled =
            name.contains('$') ? system_->expand(name, LoadReason::by_path, origin).front().path : name;
        const auto need = map(spelled, index, index, problems);
        loaded_[index].needs.push_back(need);
      }
    }
  }
}

Opened Process::start(const std::string& program) {
  auto& objects = system_->objects();
  const auto& object = objects.get(program);
  if (!object.is_usable()) return open(program);
  // Unlike a library's, a program's $ORIGIN has its symlinks resolved.
  Opened opened{.index = add(&object, {.name = std::string(name_of(program)), .path = program},
                             parent_of(objects.files().real_path(program)), std::nullopt)};
  started_ = true;
  if (object.linkage) defaults_ = &system_->defaults_of(object.linkage->interpreter);
  for (const auto& name : system_->preloads()) {
    // The loader only warns of a preload that it cannot find.
    std::vector<LoadProblem> ignored;
    if (const auto index = map(name, 0, 0, ignored)) loaded_[*index].choice.reason = LoadReason::ld_preload;
  }
  if (object.linkage && !object.linkage->interpreter.empty()) map(object.linkage->interpreter, 0, 0, opened.problems);
  map_needs(0, opened.problems);
  for (std::size_t index = 0; index < loaded_.size(); ++index) global_scope_.push_back(index);
  bind(0, global_scope_, opened.problems);
  return opened;
}

Opened Process::open(const std::string& name, Visibility visibility, std::size_t caller) {
  const auto first = loaded_.size();
  Opened opened;
  // dlopen uses its caller's paths for the name itself, but does not hand them down.
  opened.index = map(name, std::nullopt, caller, opened.problems);
  if (!opened.index) return opened;
  map_needs(first, opened.problems);
  auto scope = global_scope_;
  for (const auto index : closure(*opened.index)) add_once(scope, index);
  bind(first, scope, opened.problems);
  if (visibility == Visibility::global) global_scope_ = std::move(scope);
  return opened;
}

Opened Process::try_open(const std::string& name, Visibility visibility, std::size_t caller) {
  const auto count = loaded_.size();
  const auto globals = global_scope_.size();
  auto opened = open(name, visibility, caller);
  if (opened) return opened;
  loaded_.resize(count);
  global_scope_.resize(globals);
  std::erase_if(names_, [&](const auto& known) { return known.second >= count; });
  opened.index.reset();
  return opened;
}

std::vector<std::size_t> Process::closure(std::size_t root) const {
  std::vector<std::size_t> order{root};
  for (std::size_t next = 0; next < order.size(); ++next) {
    for (const auto need : loaded_[order[next]].needs) {
      if (need) add_once(order, *need);
    }
  }
  return order;
}

std::vector<TreeLine> Process::tree(std::size_t root) const {
  std::vector<TreeLine> lines;
  std::vector<std::size_t> shown{root};
  // Each library is opened out once, under the one that brought it in.
  const std::function<void(std::size_t, int)> descend = [&](std::size_t index, int depth) {
    for (std::size_t place = 0; place < loaded_[index].needs.size(); ++place) {
      const auto need = loaded_[index].needs[place];
      auto choice = need ? loaded_[*need].choice : LibraryChoice{.reason = LoadReason::not_found};
      choice.name = loaded_[index].linkage()->needed[place];
      const bool first = need && loaded_[*need].parent == index && !contains(shown, *need);
      if (need && !first && !choice.path.empty() && choice.reason != LoadReason::ld_preload) {
        choice.reason = LoadReason::already_loaded;
      }
      lines.push_back({.depth = depth, .library = std::move(choice)});
      if (!first) continue;
      shown.push_back(*need);
      descend(*need, depth + 1);
    }
  };
  descend(root, 1);
  for (std::size_t index = 0; index < loaded_.size(); ++index) {
    if (loaded_[index].choice.reason != LoadReason::ld_preload || contains(shown, index)) continue;
    lines.push_back({.depth = 1, .library = loaded_[index].choice});
    descend(index, 2);
  }
  return lines;
}

}  // namespace gpuready
