// Small pure helpers for reading and writing text.
#pragma once

#include <fmt/format.h>

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Any type with a text() member can be formatted.
template <class T>
  requires requires(const T& value) { value.text(); }
struct fmt::formatter<T> : fmt::formatter<fmt::string_view> {
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(value.text(), context);
  }
};

namespace gpuready {

using Strings = std::vector<std::string>;

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

// fmt::format, with its header-only body compiled in one file rather than in all.
template <class... Arguments>
std::string formatted(fmt::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
#if FMT_VERSION >= 100000
  return format_arguments(pattern.get(), fmt::make_format_args(arguments...));
#else
  return format_arguments(pattern, fmt::make_format_args(arguments...));
#endif
}

std::string_view trim(std::string_view text);
// Empty fields are kept; empty text has no fields.
std::vector<std::string_view> split(std::string_view text, char separator);
// The non-empty runs between any of the separators.
std::vector<std::string_view> words(std::string_view text, std::string_view separators = " \t\r\n");
// Whether it is one of `names`, which spaces separate.
bool is_among(std::string_view name, std::string_view names);
// What precedes the first marker, or all of the text.
std::string_view before(std::string_view text, std::string_view marker);
// What follows the first marker, or nothing.
std::string_view after(std::string_view text, std::string_view marker);
// The trimmed value on the first line of the form "KEY <separator> VALUE".
std::optional<std::string_view> keyed_value(std::string_view text, std::string_view key, char separator);
std::string lower(std::string_view text);
constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::string join(const Strings& parts, std::string_view separator);
// "a, b and c", or "a, b and 7 more" past `most`.
std::string listed(const Strings& parts, std::size_t most = 6);
// "1 GPU", "2 GPUs".
std::string counted(std::size_t count, std::string_view noun);
std::string size_text(std::uint64_t bytes);
// One word of a shell command, quoted only if it needs to be.
std::string shell_word(std::string_view text);
// Control characters become \xNN, so that a name cannot drive the terminal.
std::string printable(std::string_view text);

std::optional<double> parse_real(std::string_view text);

// The whole text as a number.
template <class Number = int>
std::optional<Number> parse_number(std::string_view text, int base = 10) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace gpuready
