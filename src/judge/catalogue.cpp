#include "judge/catalogue.hpp"

#include "base/embedded.hpp"
#include "base/lists.hpp"

namespace gpuready {

std::vector<Page> all_pages() {
  constexpr std::string_view heading = "\n## ";
  std::vector<Page> pages;
  for (const auto& file : embedded_files()) {
    if (!file.path.starts_with("docs/codes/")) continue;
    const auto area = before(after(file.content, "# "), "\n");
    for (auto rest = after(file.content, heading); !rest.empty(); rest = after(rest, heading)) {
      pages.push_back({.code = before(rest, "\n"), .area = area, .body = trim(after(before(rest, heading), "\n"))});
    }
  }
  return pages;
}

Strings all_codes() {
  return mapped(all_pages(), [](const Page& page) { return std::string(page.code); });
}

}  // namespace gpuready
