#include "base/text.hpp"

#include <algorithm>
#include <cctype>

namespace gpuready {
namespace {

// How many bytes at the start are a control character: C0, DEL, or C1 in UTF-8.
std::size_t control_bytes(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x20 || first == 0x7f) return 1;
  return first == 0xc2 && text.size() > 1 && static_cast<unsigned char>(text[1]) < 0xa0 ? 2 : 0;
}

}  // namespace

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> fields;
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    const auto end = std::min(text.find(separator, start), text.size());
    fields.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return fields;
}

std::vector<std::string_view> words(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> found;
  for (auto start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const auto end = text.find_first_of(separators, start);
    found.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return found;
}

bool is_among(std::string_view name, std::string_view names) {
  for (; !name.empty() && !names.empty(); names = after(names, " ")) {
    if (before(names, " ") == name) return true;
  }
  return false;
}

std::string_view before(std::string_view text, std::string_view marker) { return text.substr(0, text.find(marker)); }

std::string_view after(std::string_view text, std::string_view marker) {
  const auto place = text.find(marker);
  return place == std::string_view::npos ? std::string_view{} : text.substr(place + marker.size());
}

std::optional<std::string_view> keyed_value(std::string_view text, std::string_view key, char separator) {
  while (!text.empty()) {
    const auto line = before(text, "\n");
    const auto place = line.find(separator);
    if (place != std::string_view::npos && trim(line.substr(0, place)) == key) return trim(line.substr(place + 1));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return std::nullopt;
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& letter : result) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return result;
}

std::string join(const Strings& parts, std::string_view separator) {
  std::string result;
  for (const auto& part : parts) {
    if (&part != parts.data()) result += separator;
    result += part;
  }
  return result;
}

std::string listed(const Strings& parts, std::size_t most) {
  if (parts.size() < 2) return join(parts, "");
  const auto shown = parts.size() > most ? most : parts.size() - 1;
  const auto last = parts.size() > most ? formatted("{} more", parts.size() - most) : parts.back();
  return join({parts.begin(), parts.begin() + static_cast<std::ptrdiff_t>(shown)}, ", ") + " and " + last;
}

std::string counted(std::size_t count, std::string_view noun) {
  return formatted("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::optional<double> parse_real(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::string size_text(std::uint64_t bytes) {
  const auto kib = static_cast<double>(bytes) / 1024;
  if (kib < 1024) return formatted("{:.0f} KiB", kib);
  if (kib < 1024 * 1024) return formatted("{:.0f} MiB", kib / 1024);
  return formatted("{:.1f} GiB", kib / 1024 / 1024);
}

std::string shell_word(std::string_view text) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_-+=./:,@%").contains(static_cast<char>(letter));
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  // Only $'...' can spell a control character in printable text.
  const bool escaped = printable(text) != text;
  std::string quoted;
  for (const char letter : text) {
    if (letter == '\'') {
      quoted += escaped ? "\\'" : "'\\''";
    } else {
      quoted.append(escaped && letter == '\\' ? 2 : 1, letter);
    }
  }
  return (escaped ? "$'" : "'") + printable(quoted) + "'";
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto controls = control_bytes(text);
    if (controls == 0) result += text[0];
    for (const char byte : text.substr(0, controls)) result += formatted("\\x{:02x}", static_cast<unsigned char>(byte));
    text.remove_prefix(std::max<std::size_t>(controls, 1));
  }
  return result;
}

}  // namespace gpuready
