// Files of the source tree that are built into the binary: tables, pages and kernels.
#pragma once

#include <span>
#include <string_view>

namespace gpuready {

struct EmbeddedFile {
  // Relative to the root of the source tree.
  std::string_view path;
  // Aligned to 16 bytes and followed by a NUL, as drivers want their images.
  std::string_view content;
};

// Defined in a file that cmake/embed.cmake writes.
std::span<const EmbeddedFile> embedded_files();

// Empty if there is no such file.
inline std::string_view embedded(std::string_view path) {
  for (const auto& file : embedded_files()) {
    if (file.path == path) return file.content;
  }
  return {};
}

}  // namespace gpuready
