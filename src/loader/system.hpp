#pragma once

#include "facts/host.hpp"
#include "facts/libraries.hpp"
#include "loader/objects.hpp"

namespace gpuready {

struct SearchFolder {
  std::string path;
  LoadReason reason = LoadReason::default_folder;
  // As it was written, before $ORIGIN and the like were put in.
  std::string entry;
};

// Where a loader looks last. These are built into it.
struct LoaderDefaults {
  Strings folders;
  std::string cache;
  // What the paths in the cache lie under.
  std::string root;

  // The files that ldconfig recorded under a soname, for every machine type.
  [[nodiscard]] Strings cached(std::string_view soname) const;
};

// The loader's inputs that belong to the machine and the shell rather than to any file.
class LoaderSystem {
 public:
  LoaderSystem(Objects& objects, std::string root, const Variables& variables);

  [[nodiscard]] Objects& objects() const { return *objects_; }
  [[nodiscard]] const std::vector<SearchFolder>& library_path() const { return library_path_; }
  [[nodiscard]] const LoaderDefaults& defaults() const { return defaults_; }
  // Those of the loader that a program names. EESSI, Gentoo Prefix and Nix have their own.
  [[nodiscard]] const LoaderDefaults& defaults_of(const std::string& loader) const;
  [[nodiscard]] const Strings& preloads() const { return preloads_; }
  // The folders of a colon-separated list, for a file in the folder `origin`.
  [[nodiscard]] std::vector<SearchFolder> expand(std::string_view list, LoadReason reason,
                                                 const std::string& origin) const;
  // The glibc-hwcaps folders that this CPU qualifies for, best first.
  [[nodiscard]] const Strings& cpu_levels() const { return cpu_levels_; }

 private:
  Objects* objects_;
  std::string root_;
  std::string machine_;
  std::string lib_folder_;
  LoaderDefaults defaults_;
  mutable Memo<std::string, std::optional<LoaderDefaults>> others_;
  std::vector<SearchFolder> library_path_;

  Strings preloads_;
  Strings cpu_levels_;
};

// As uname spells it.
std::string this_machine();

}  // namespace gpuready
