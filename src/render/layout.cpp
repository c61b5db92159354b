#include "render/layout.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace gpuready {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; }

std::size_t width_of(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_character));
}

// Takes at most `room` columns off a word that is too long for a line, after a slash if there is one.
std::string_view take_piece(std::string_view& word, std::size_t room) {
  auto length = std::min(room, word.size());
  if (const auto slash = word.substr(0, length).find_last_of("/:");
      length < word.size() && slash != std::string_view::npos && slash > room / 3) {
    length = slash + 1;
  }
  while (length > 1 && length < word.size() && continues_character(word[length])) --length;
  return std::exchange(word, word.substr(length)).substr(0, length);
}

// Spaces inside quotes and comments do not part a command's words.
std::vector<std::string_view> shell_words(std::string_view text) {
  std::vector<std::string_view> found;
  std::size_t start = 0;
  bool quoted = false;
  bool escapes = false;
  for (std::size_t index = 0; index <= text.size(); ++index) {
    if (index == text.size() || (text[index] == ' ' && !quoted && text[start] != '#')) {
      if (index > start) found.push_back(text.substr(start, index - start));
      start = index + 1;
    } else if (text[index] == '\\' && (!quoted || escapes) && index + 1 < text.size()) {
      ++index;
    } else if (text[index] == '\'') {
      quoted = !quoted;
      escapes = index > 0 && text[index - 1] == '$';
    }
  }
  return found;
}

}  // namespace

std::string Layout::painted(std::string_view text, Style style) const {
  constexpr std::array codes{"", "1", "2", "1;31", "1;33", "32", "1;34"};
  if (!colour_ || style == Style::plain) return std::string(text);
  return formatted("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(style)), text);
}

void Layout::paragraph(std::string_view lead, std::string_view text, Style lead_style,
                       std::optional<std::size_t> indent) {
  const auto margin = std::min(indent.value_or(width_of(lead)), page_columns / 2);
  const auto safe = printable(text);
  text_ += painted(lead, lead_style);
  auto column = width_of(lead);
  const auto new_line = [&] {
    text_.erase(text_.find_last_not_of(' ') + 1);
    text_.append("\n").append(margin, ' ');
    column = margin;
  };
  // Empty words keep the double spaces that set the parts of a heading apart.
  for (auto word : split(safe, ' ')) {
    if (column > margin && column + width_of(word) > page_columns && !word.empty()) new_line();
    while (column + width_of(word) > page_columns && !word.empty()) {
      text_ += take_piece(word, page_columns - column);
      new_line();
    }
    text_.append(word).append(" ");
    column += width_of(word) + 1;
  }
  text_.erase(text_.find_last_not_of(' ') + 1);
  text_ += '\n';
}

void Layout::command(std::string_view lead, std::string_view text) {
  constexpr std::size_t usable = page_columns - 2;
  const auto safe = printable(text);
  const auto margin = width_of(lead) + 2;
  text_ += lead;
  auto column = width_of(lead);
  bool first = true;
  for (auto word : shell_words(safe)) {
    if (!first && column + 1 + width_of(word) > usable) {
      // A long word starts further left rather than be broken.
      column = std::min(margin, usable - std::min(usable, width_of(word)));
      text_.append(word.starts_with('#') ? "\n" : " \\\n").append(column, ' ');
    } else if (!first) {
      text_ += ' ';
      ++column;
    }
    first = false;
    // The shell joins a word across a backslash and a line break, except inside quotes.
    while (column + width_of(word) > usable && !word.contains('\'') && !word.starts_with('#')) {
      text_.append(take_piece(word, usable - column)).append("\\\n");
      column = 0;
    }
    text_ += word;
    column += width_of(word);
  }
  text_ += '\n';
}

void Layout::table(const std::vector<Strings>& rows, std::size_t fixed, Style (*style_of)(std::string_view)) {
  constexpr std::size_t widest_cell = 34;
  const auto cell_text = [](const std::string& cell) {
    const auto safe = printable(cell);
    std::string_view rest = safe;
    return width_of(safe) <= widest_cell ? safe : std::string(take_piece(rest, widest_cell - 3)) + "...";
  };
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t index = 0; index < row.size(); ++index)
      widths[index] = std::max(widths[index], width_of(cell_text(row[index])) + 2);
  }
  for (std::size_t first = fixed, end = fixed; first < widths.size(); first = end) {
    std::size_t used = 0;
    for (std::size_t index = 0; index < fixed; ++index) used += widths[index];
    for (; end < widths.size() && (end == first || used + widths[end] <= page_columns); ++end) used += widths[end];
    blank_line();
    for (const auto& row : rows) {
      std::string padding = "  ";
      for (std::size_t index = 0; index < end; ++index) {
        if (index >= fixed && index < first) continue;
        const auto cell = cell_text(row[index]);
        const bool is_styled = index >= fixed && style_of != nullptr;
        text_ += padding + painted(cell, &row == rows.data() ? Style::bold : is_styled ? style_of(cell) : Style::plain);
        padding.assign(widths[index] - width_of(cell), ' ');
      }
      text_.erase(text_.find_last_not_of(' ') + 1);
      text_ += '\n';
    }
  }
}

void Layout::blank_line() {
  if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
}

}  // namespace gpuready
