#pragma once

#include "facts/host.hpp"

namespace gpuready {

struct Allowance {
  // "disk", "inodes", "quota", "file quota".
  std::string kind;
  std::uint64_t left = 0;
  std::uint64_t total = 0;
  GPUREADY_FIELDS(kind, left, total)
};

// Where an environment is kept, which its files do not tell.
struct StorageFacts {
  std::string prefix;
  // It is meant for other people too.
  bool is_shared = false;
  // Folders above it, or above its Python, that they cannot pass.
  Strings closed_folders;
  // The first few things in it that they cannot read.
  Strings closed_files;
  std::vector<Allowance> allowances;
  GPUREADY_FIELDS(prefix, is_shared, closed_folders, closed_files, allowances)
};

}  // namespace gpuready
