#include "render/text.hpp"

namespace gpuready {
namespace {

std::string one_line(std::string_view markdown) {
  Strings parts;
  for (const auto word : words(markdown)) parts.emplace_back(word);
  auto line = join(parts, " ");
  for (auto bold = line.find("**"); bold != std::string::npos; bold = line.find("**")) line.erase(bold, 2);
  return line;
}

}  // namespace

std::string page_text(const Page& page, TextOptions options) {
  Layout layout(options.colour);
  layout.paragraph(page.code, "", Style::bold);
  for (auto rest = page.body; !rest.empty(); rest = after(rest, "\n\n")) {
    const auto block = before(rest, "\n\n");
    layout.blank_line();
    if (block.starts_with("    ")) {
      for (const auto line : split(block, '\n')) layout.command("    ", trim(line));
    } else if (block.starts_with("- ")) {
      for (auto items = block.substr(2); !items.empty(); items = after(items, "\n- "))
        layout.paragraph("- ", one_line(before(items, "\n- ")));
    } else {
      layout.paragraph("", one_line(block));
    }
  }
  return layout.text();
}

std::string page_list_text(const std::vector<Page>& pages, TextOptions options) {
  Layout layout(options.colour);
  std::string_view area;
  for (const auto& page : pages) {
    if (page.area != area) {
      layout.blank_line();
      layout.paragraph(area = page.area, "", Style::bold);
    }
    layout.paragraph(formatted("  {:<25}", page.code), one_line(before(page.body, "\n\n")));
  }
  return layout.text();
}

}  // namespace gpuready
