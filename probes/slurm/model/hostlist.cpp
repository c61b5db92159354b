#include "probes/slurm/model/hostlist.hpp"

#include <algorithm>

namespace gpuready {
namespace {

constexpr std::size_t most_names = 200'000;

bool range_has(std::string_view range, std::string_view digits) {
  const auto first = before(range, "-");
  const auto number = parse_number<std::int64_t>(digits);
  const bool is_padded_alike = digits.size() == first.size() || (digits.size() > first.size() && digits[0] != '0');
  return number && is_padded_alike && number >= parse_number<std::int64_t>(first) &&
         number <= parse_number<std::int64_t>(range.contains('-') ? after(range, "-") : first);
}

bool pattern_has(std::string_view pattern, std::string_view name) {
  const auto stem = before(pattern, "[");
  if (stem == pattern || !name.starts_with(stem)) return pattern == name;
  name.remove_prefix(stem.size());
  const auto digits = name.substr(0, name.find_first_not_of("0123456789"));
  return std::ranges::any_of(words(before(after(pattern, "["), "]"), ","),
                             [&](auto range) { return range_has(range, digits); }) &&
         pattern_has(after(pattern, "]"), name.substr(digits.size()));
}

void expand(const std::string& stem, std::string_view pattern, int depth, Strings& names) {
  const auto lead = stem + std::string(before(pattern, "["));
  if (!pattern.contains('[') || depth > 8) return names.push_back(lead);
  for (const auto range : words(before(after(pattern, "["), "]"), ",")) {
    const auto digits = before(range, "-");
    const auto first = parse_number<unsigned>(digits).value_or(0);
    const std::uint64_t last = parse_number<unsigned>(after(range, "-")).value_or(first);
    for (std::uint64_t number = first; number <= last && names.size() < most_names; ++number) {
      const auto had = names.size();
      expand(formatted("{}{:0{}}", lead, number, std::min<std::size_t>(digits.size(), 20)), after(pattern, "]"),
             depth + 1, names);
      if (names.size() == had) return;
    }
  }
}

}  // namespace

std::vector<std::string_view> split_outside_brackets(std::string_view text) {
  std::vector<std::string_view> items;
  int depth = 0;
  for (std::size_t start = 0, index = 0; index <= text.size(); ++index) {
    const char letter = index < text.size() ? text[index] : ',';
    depth += letter == '(' || letter == '[' ? 1 : letter == ')' || letter == ']' ? -1 : 0;
    if (letter != ',' || (depth > 0 && index < text.size())) continue;
    if (index > start) items.push_back(text.substr(start, index - start));
    start = index + 1;
  }
  return items;
}

bool hostlist_has(std::string_view list, std::string_view name) {
  return std::ranges::any_of(split_outside_brackets(list), [&](auto pattern) { return pattern_has(pattern, name); });
}

Strings expand_hostlist(std::string_view list) {
  Strings names;
  for (const auto pattern : split_outside_brackets(list)) {
    if (pattern.size() <= 1U << 20U) expand("", pattern, 0, names);
  }
  return names;
}

}  // namespace gpuready
