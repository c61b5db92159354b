// The few list operations that GCC 12's ranges lack.
#pragma once

#include <algorithm>
#include <functional>
#include <iterator>
#include <set>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace gpuready {

template <class Range, class Value, class Projection = std::identity>
bool contains(const Range& range, const Value& value, Projection projection = {}) {
  return std::ranges::any_of(range, [&](const auto& item) { return std::invoke(projection, item) == value; });
}

// The first item whose projection equals the value, or null.
template <class Range, class Value, class Projection>
auto* find_by(Range& range, const Value& value, Projection projection) {
  const auto found = std::ranges::find_if(range, [&](auto& item) { return std::invoke(projection, item) == value; });
  return found == std::end(range) ? nullptr : &*found;
}

template <class Item, class Value>
void add_once(std::vector<Item>& items, Value&& value) {
  if (!contains(items, value)) items.emplace_back(std::forward<Value>(value));
}

template <class Item, class Range>
void append(std::vector<Item>& items, const Range& more) {
  for (const auto& item : more) items.emplace_back(item);
}

template <class Range, class Function>
auto mapped(const Range& range, Function function) {
  std::vector<std::remove_cvref_t<std::invoke_result_t<Function, decltype(*std::begin(range))>>> results;
  for (const auto& item : range) results.push_back(std::invoke(function, item));
  return results;
}

template <class Item, class Predicate>
std::vector<Item> filtered(const std::vector<Item>& items, Predicate keep) {
  std::vector<Item> kept;
  std::ranges::copy_if(items, std::back_inserter(kept), std::move(keep));
  return kept;
}

}  // namespace gpuready
