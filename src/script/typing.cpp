#include "script/typing.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace gpuready {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 13> typography{{{"\u2013", "--"},
                                                                                    {"\u2014", "--"},
                                                                                    {"\u2010", "-"},
                                                                                    {"\u2011", "-"},
                                                                                    {"\u2012", "-"},
                                                                                    {"\u2212", "-"},
                                                                                    {"\u201c", "\""},
                                                                                    {"\u201d", "\""},
                                                                                    {"\u2018", "'"},
                                                                                    {"\u2019", "'"},
                                                                                    {"\u00a0", " "},
                                                                                    {"\u202f", " "},
                                                                                    {"\u200b", ""}}};

}  // namespace

std::string as_unix_text(std::string_view bytes) {
  for (const std::string_view mark : {"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"})
    bytes.remove_prefix(bytes.starts_with(mark) ? mark.size() : 0);
  std::string text(bytes);
  std::erase(text, '\0');
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  std::erase(text, '\r');
  return text;
}

std::string as_typed(std::string_view line) {
  std::string typed;
  while (!line.empty()) {
    const auto* found =
        std::ranges::find_if(typography, [&](const auto& pair) { return line.starts_with(pair.first); });
    if (found == typography.end()) {
      typed += std::exchange(line, line.substr(1)).front();
      continue;
    }
    line.remove_prefix(found->first.size());
    // A long dash stands for two only where it alone starts a long option.
    const bool is_long_option =
        (typed.empty() || typed.ends_with(' ')) && line.find_first_not_of("abcdefghijklmnopqrstuvwxyz") > 1;
    typed += found->second == "--" && !is_long_option ? "-" : found->second;
  }
  return typed;
}

}  // namespace gpuready
