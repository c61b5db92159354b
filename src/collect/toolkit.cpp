#include "collect/toolkit.hpp"

#include "base/paths.hpp"
#include "base/text.hpp"

namespace gpuready {

std::optional<Version> toolkit_version(Files& files, const std::string& folder) {
  constexpr std::size_t head_bytes = 16384;
  for (const auto* header :
       {"include/cuda.h", "targets/x86_64-linux/include/cuda.h", "targets/sbsa-linux/include/cuda.h"}) {
    const auto text = files.text(path_in(folder, header), head_bytes);
    if (const auto number = parse_number(trim(before(after(text, "#define CUDA_VERSION"), "\n")))) {
      return Version::from_cuda_number(*number);
    }
  }
  const auto manifest = files.text(path_in(folder, "version.json"), head_bytes);
  if (auto version = Version::parse(after(after(manifest, "\"version\""), "\""))) return version;
  return Version::parse(after(files.text(path_in(folder, "version.txt"), head_bytes), "CUDA Version "));
}

}  // namespace gpuready
