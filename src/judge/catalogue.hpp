// The page of each finding code. The files in docs/codes are the only source: they are built into the binary.
#pragma once

#include <optional>

#include "base/text.hpp"

namespace gpuready {

struct Page {
  std::string_view code;
  // The heading of the file that it is in.
  std::string_view area;
  // Markdown. The first paragraph is one sentence that sums it up.
  std::string_view body;
};

std::vector<Page> all_pages();
Strings all_codes();

}  // namespace gpuready
