#include "facts/tree.hpp"

#include <algorithm>

namespace gpuready {

void Tree::add(std::string_view name, Tree item) {
  if (item.kind == TreeKind::none) return;
  names.emplace_back(name);
  items.push_back(std::move(item));
}

const Tree* Tree::find(std::string_view name) const {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? nullptr : &items[found - names.begin()];
}

void expect_of_key(bool holds, std::string_view key) {
  if (!holds) throw Damaged(formatted("is damaged: \"{}\" has the wrong kind of value", key));
}

}  // namespace gpuready
