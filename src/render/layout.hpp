// Text for a terminal of 80 columns. All that passes through here is made printable.
#pragma once

#include "base/text.hpp"

namespace gpuready {

inline constexpr std::size_t page_columns = 80;

enum class Style : std::uint8_t { plain, bold, faint, red, yellow, green, blue };

class Layout {
 public:
  explicit Layout(bool colour) : colour_(colour) {}

  // The lead starts the first line, and later lines are indented to `indent`, or as far as the lead goes.
  void paragraph(std::string_view lead, std::string_view text, Style lead_style = Style::plain,
                 std::optional<std::size_t> indent = std::nullopt);
  // A line of a heading.
  void fact(std::string_view name, std::string_view text) { paragraph(formatted("{:<12} ", name), text, Style::bold); }
  // Broken with backslashes, so that it can still be pasted.
  void command(std::string_view lead, std::string_view text);
  // The first row is the heading. Columns that do not fit continue in another table, after the first `fixed`.
  void table(const std::vector<Strings>& rows, std::size_t fixed, Style (*style_of)(std::string_view cell) = nullptr);
  // At most one in a row, and none at the top.
  void blank_line();

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  [[nodiscard]] std::string painted(std::string_view text, Style style) const;

  bool colour_;
  std::string text_;
};

}  // namespace gpuready
