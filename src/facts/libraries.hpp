// What the dynamic loader would do.
#pragma once

#include "facts/device_code.hpp"

namespace gpuready {

GPUREADY_ENUM(LoadReason, by_path, already_loaded, ld_preload, rpath, ld_library_path, runpath, loader_cache,
              default_folder, python_preload, not_found)

struct LibraryChoice {
  // As it was asked for.
  std::string name;
  std::string path;
  LoadReason reason = LoadReason::by_path;
  // The entry of the search list that gave it.
  std::string entry;
  GPUREADY_FIELDS(name, path, reason, entry)
};

// One line of a dependency tree, in the order of printing.
struct TreeLine {
  int depth = 0;
  LibraryChoice library;
  GPUREADY_FIELDS(depth, library)
};

GPUREADY_ENUM(LoadFault, missing_library, missing_version, missing_symbol, wrong_machine, wrong_python, damaged)

struct LoadProblem {
  LoadFault fault = LoadFault::missing_library;
  // The file whose need is not met, or the file that is itself unusable.
  std::string requester;
  // A soname, symbol version or symbol; for an unusable file, its machine or what is wrong with it.
  std::string need;
  // How many more symbols are missing.
  int more = 0;
  // The library that was loaded and lacks the need.
  std::optional<LibraryChoice> provider;
  // The provider's newest version of the same series, such as GLIBCXX_3.4.25.
  // For a missing library, why the provider was passed over; it completes "FILE ...".
  std::string provider_has;
  // Another copy that meets the need, but that the loader does not reach first.
  std::string better_copy;
  // "name==version" of the distribution that installed a file which is now missing or damaged.
  std::string installed_by;
  Strings searched;
  // It fails only if this package is imported first.
  std::string only_after;
  // The framework whose import, before this one, would mend it.
  std::string only_without;
  // The import works; only the GPU is lost.
  bool costs_only_gpu = false;
  // Nothing is known to load the file.
  bool may_be_unused = false;
  GPUREADY_FIELDS(fault, requester, need, more, provider, provider_has, better_copy, installed_by, searched, only_after,
                  only_without, costs_only_gpu, may_be_unused)
};

}  // namespace gpuready
