#include "base/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace gpuready {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    auto diagonal = row[0]++;
    for (std::size_t index = 1; index < row.size(); ++index) {
      const auto replaced = std::exchange(diagonal, row[index]) + (letter == to[index - 1] ? 0 : 1);
      row[index] = std::min({replaced, row[index] + 1, row[index - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string> nearest(std::string_view word, const Strings& candidates) {
  const auto typed = lower(word.substr(0, 100));
  const auto distance = [&](const std::string& candidate) { return edit_distance(typed, lower(candidate)); };
  const auto best = std::ranges::min_element(candidates, {}, distance);
  if (best == candidates.end() || distance(*best) > std::max<std::size_t>(2, best->size() / 2)) return std::nullopt;
  return *best;
}

}  // namespace gpuready
