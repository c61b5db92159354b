// What is installed on an import path, and which native files each part of it has.
#pragma once

#include <set>

#include "base/memo.hpp"
#include "python/import_path.hpp"
#include "python/requirement.hpp"

namespace gpuready {

struct NativeFile {
  std::string path;
  // As RECORD gives it.
  std::optional<std::uint64_t> recorded_bytes;
};

// An installed distribution, or a package that none claims.
struct Distribution {
  // Canonical.
  std::string name;
  std::string version;
  // Its dist-info or egg-info. Empty for an unclaimed package.
  std::string metadata;
  const ImportFolder* folder = nullptr;
  // The top-level files and folders that it installed.
  Strings tops;
  // Those of them that have an __init__.py.
  Strings packages;
  std::vector<NativeFile> natives;

  [[nodiscard]] std::string pinned() const { return name + "==" + version; }
};

// A package in conda-meta.
struct CondaPackage {
  std::string name;
  std::string version;
  std::string build;
  std::string record;
};

class Inventory {
 public:
  Inventory(Files& files, const Interpreter& interpreter);
  Inventory(const Inventory&) = delete;
  Inventory(Inventory&&) = delete;
  Inventory& operator=(const Inventory&) = delete;
  Inventory& operator=(Inventory&&) = delete;
  ~Inventory() = default;

  // Fills tops and natives, and adds the unclaimed packages. RECORD files spare a walk through every folder.
  void find_native_files();

  // The folder that `import NAME` would give.
  [[nodiscard]] std::optional<std::string> package_folder(const std::string& name) const;
  // The same, unless it is only what an uninstall left: no __init__.py, and no distribution that matches.
  [[nodiscard]] std::optional<std::string> installed_folder(const std::string& name, const std::string& pattern) const;
  // The first on the import path, or null.
  [[nodiscard]] const Distribution* distribution(std::string_view name) const;
  [[nodiscard]] bool has_numpy2() const;
  [[nodiscard]] const CondaPackage* conda_package(std::string_view name) const;
  [[nodiscard]] const std::vector<Requirement>& requirements(const Distribution& distribution) const;
  // The folder that holds a top-level module or package. Empty if there is none.
  [[nodiscard]] std::string holder_of(std::string_view top) const;
  // The distributions that installed it.
  [[nodiscard]] std::vector<const Distribution*> providers_of(std::string_view top) const;
  // How many of its first Python files are not as it installed them.
  [[nodiscard]] int changed_files(const Distribution& distribution) const;
  // Its first Python files are all gone.
  [[nodiscard]] bool has_lost_sources(const Distribution& distribution) const;
  // The native files with that file name, and who installed each.
  [[nodiscard]] std::vector<std::pair<const Distribution*, const NativeFile*>> natives_named(
      std::string_view name) const;

  [[nodiscard]] const ImportPath& import_path() const { return path_; }
  [[nodiscard]] const std::vector<Distribution>& distributions() const { return distributions_; }
  [[nodiscard]] const std::vector<CondaPackage>& conda_packages() const { return conda_packages_; }
  [[nodiscard]] const std::vector<BadPath>& unreadable() const { return unreadable_; }
  [[nodiscard]] const std::vector<BadPath>& broken_links() const { return broken_links_; }

 private:
  void read_record(Distribution& distribution);
  void add_unclaimed();
  void walk(const std::string& folder, int plain_levels, int depth, Distribution& distribution);
  void note_unreadable(const std::string& path, const FileError& error);

  Files* files_;
  ImportPath path_;
  std::vector<Distribution> distributions_;
  std::map<std::string, std::size_t, std::less<>> first_by_name_;
  std::multimap<std::string_view, std::pair<const Distribution*, const NativeFile*>> natives_by_name_;
  std::vector<CondaPackage> conda_packages_;
  mutable Memo<std::string, std::vector<Requirement>> requirements_;
  std::mutex mutex_;
  std::vector<BadPath> unreadable_;
  std::vector<BadPath> broken_links_;
};

// "x.so" or "x.so.1.2".
bool is_library_name(std::string_view name);

}  // namespace gpuready
