// A model of glibc's dynamic loader: which file each name would give, and whether every need would be met.
#pragma once

#include <functional>

#include "loader/system.hpp"

namespace gpuready {

enum class Visibility : std::uint8_t { local, global };

struct Loaded {
  // Null for a driver library, which the GPU node will supply.
  const Object* object = nullptr;
  LibraryChoice choice;
  // Its RUNPATH or else its RPATH.
  std::shared_ptr<const std::vector<SearchFolder>> own_path;
  // The one whose need brought it in.
  std::optional<std::size_t> parent;
  // For each of its DT_NEEDED names, or nothing if that was not found.
  std::vector<std::optional<std::size_t>> needs;

  [[nodiscard]] const Linkage* linkage() const { return object == nullptr ? nullptr : object->linkage.get(); }
};

struct Opened {
  std::optional<std::size_t> index;
  std::vector<LoadProblem> problems;

  explicit operator bool() const { return problems.empty(); }
};

// The objects in one imagined process. A copy is a fork of it.
class Process {
 public:
  // Other files by a name, which the loader would not find by itself.
  using CopyFinder = std::function<Strings(std::string_view name)>;

  explicit Process(const LoaderSystem& system, CopyFinder other_copies = {})
      : system_(&system), defaults_(&system.defaults()), other_copies_(std::move(other_copies)) {}

  // As execve. Without it the host is unknown, and is taken to supply whatever symbol has no version.
  Opened start(const std::string& program);
  // As dlopen with RTLD_NOW, called from `caller`. Where it fails, what did load is kept, for a report to show.
  Opened open(const std::string& name, Visibility visibility = Visibility::local, std::size_t caller = 0);
  // The same, but like the real one it leaves nothing behind where it fails.
  Opened try_open(const std::string& name, Visibility visibility = Visibility::local, std::size_t caller = 0);

  // The file that a dlopen from `caller` would give, without loading it.
  [[nodiscard]] LibraryChoice locate(const std::string& name, std::size_t caller = 0) const;
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  [[nodiscard]] const std::vector<Loaded>& loaded() const { return loaded_; }
  // The program brings its own loader and glibc, and takes nothing from the system's.
  [[nodiscard]] bool has_own_loader() const { return defaults_ != &system_->defaults(); }
  // An object and all that it needs, in the loader's breadth-first order.
  [[nodiscard]] std::vector<std::size_t> closure(std::size_t root) const;
  [[nodiscard]] std::vector<TreeLine> tree(std::size_t root) const;
  // Says that Python code, not the loader's search, chose a file.
  void mark_preloaded(std::size_t index) { loaded_[index].choice.reason = LoadReason::python_preload; }

 private:
  // Every file of that name in the order of search, as far as `enough` lets it go on.
  void search(const std::string& name, std::size_t requester,
              const std::function<bool(const LibraryChoice&)>& enough) const;
  [[nodiscard]] std::vector<const SearchFolder*> folders_for(std::size_t requester) const;
  [[nodiscard]] bool is_loadable(const std::string& path) const;
  std::optional<std::size_t> map(const std::string& name, std::optional<std::size_t> parent, std::size_t requester,
                                 std::vector<LoadProblem>& problems);
  std::size_t add(const Object* object, LibraryChoice choice, const std::string& origin,
                  std::optional<std::size_t> parent);
  void map_needs(std::size_t first, std::vector<LoadProblem>& problems);
  void prefetch_needs(std::size_t first, std::size_t end) const;

  // In binding.cpp.
  void bind(std::size_t first, const std::vector<std::size_t>& scope, std::vector<LoadProblem>& problems) const;
  [[nodiscard]] std::optional<LoadProblem> check_versions(std::size_t index) const;
  [[nodiscard]] std::optional<LoadProblem> check_symbols(std::size_t index,
                                                         const std::vector<std::size_t>& scope) const;
  [[nodiscard]] bool is_supplied_elsewhere(const Import& import, const std::vector<std::size_t>& scope) const;
  [[nodiscard]] std::string copy_that(const std::function<bool(const Linkage&)>& suffices, std::size_t provider,
                                      std::size_t requester) const;
  [[nodiscard]] LoadProblem missing_library(const std::string& name, std::size_t requester) const;

  const LoaderSystem* system_;
  const LoaderDefaults* defaults_;
  CopyFinder other_copies_;
  bool started_ = false;
  std::string machine_;
  std::vector<Loaded> loaded_;
  // Every name that each is known by: those it was asked for by, and its soname.
  std::map<std::string, std::size_t, std::less<>> names_;
  std::vector<std::size_t> global_scope_;
};

}  // namespace gpuready
