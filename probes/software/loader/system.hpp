#pragma once

#include "facts/host.hpp"
#include "facts/libraries.hpp"
#include "probes/software/loader/objects.hpp"

namespace gpuready {

struct SearchFolder {
  std::string path;
  LoadReason reason = LoadReason::default_folder;
  // As it was written, before $ORIGIN and the like were put in.
  std::string entry;
};

// The loader's inputs that belong to the machine and the shell rather than to any file.
class LoaderSystem {
 public:
  LoaderSystem(Objects& objects, std::string root, const Variables& variables);

  [[nodiscard]] Objects& objects() const { return *objects_; }
  [[nodiscard]] const std::vector<SearchFolder>& library_path() const { return library_path_; }
  [[nodiscard]] const Strings& default_folders() const { return default_folders_; }
  [[nodiscard]] const Strings& preloads() const { return preloads_; }
  // The files that ldconfig recorded under a soname, for every machine type.
  [[nodiscard]] Strings cached(std::string_view soname) const;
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
  std::string cache_;
  std::vector<SearchFolder> library_path_;
  Strings default_folders_;
  Strings preloads_;
  Strings cpu_levels_;
};

// As uname spells it.
std::string this_machine();

}  // namespace gpuready
