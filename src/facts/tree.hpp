// Any value with a field list in one shape, which is that of JSON.
#pragma once

#include "base/bytes.hpp"
#include "base/fields.hpp"
#include "base/text.hpp"
#include "facts/shapes.hpp"

namespace gpuready {

// A `word` is a name or version of gpuready's own making, and a `text` may be the user's.
GPUREADY_ENUM(TreeKind, none, truth, number, word, text, list, record)

struct Tree {
  TreeKind kind = TreeKind::none;
  std::string value;
  // Of a record's items.
  Strings names;
  std::vector<Tree> items;
  GPUREADY_FIELDS(kind, value, names, items)

  // An item that is `none` is left out.
  void add(std::string_view name, Tree item);
  [[nodiscard]] const Tree* find(std::string_view name) const;
};

template <class T>
Tree to_tree(const T& value) {
  if constexpr (std::same_as<T, Tree>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return {TreeKind::word, std::string(enum_name(value))};
  } else if constexpr (std::is_arithmetic_v<T>) {
    return {std::same_as<T, bool> ? TreeKind::truth : TreeKind::number, formatted("{}", value)};
  } else if constexpr (std::same_as<T, std::string>) {
    return {TreeKind::text, value};
  } else if constexpr (IsSpelled<T>) {
    return {TreeKind::word, value.text()};
  } else if constexpr (IsOptional<T>) {
    return value ? to_tree(*value) : Tree{};
  } else {
    Tree tree{IsVector<T> ? TreeKind::list : TreeKind::record};
    if constexpr (IsVector<T>) {
      for (const auto& item : value) tree.items.push_back(to_tree(item));
    } else if constexpr (IsMap<T>) {
      for (const auto& [key, item] : value) tree.add(key, to_tree(item));
    } else {
      value.fields(
          [&](std::string_view names, const auto&... items) { (tree.add(take_name(names), to_tree(items)), ...); });
    }
    return tree;
  }
}

// The stored formats have only counts, which are kept small enough to be added up.
enum class Numbers : std::uint8_t { counts, any };

// Throws Damaged unless it holds.
void expect_of_key(bool holds, std::string_view key);

template <class T>
T scalar_in(const Tree& tree, Numbers numbers, std::string_view key) {
  const bool is_text = tree.kind == TreeKind::word || tree.kind == TreeKind::text;
  std::optional<T> value;
  if constexpr (std::is_enum_v<T>) {
    if (is_text) value = enum_named<T>(tree.value);
  } else if constexpr (std::same_as<T, bool>) {
    if (tree.kind == TreeKind::truth) value = tree.value == "true";
  } else if constexpr (std::is_floating_point_v<T>) {
    value = parse_real(tree.value);
  } else if constexpr (std::is_arithmetic_v<T>) {
    const bool fits = numbers == Numbers::any || parse_number<unsigned>(tree.value).value_or(~0U) <= 1'000'000;
    if (tree.kind == TreeKind::number && fits) value = parse_number<T>(tree.value);
  } else if constexpr (IsSpelled<T>) {
    if (is_text) value = T::parse(tree.value);
  } else if (is_text) {
    value = tree.value;
  }
  expect_of_key(value.has_value(), key);
  return std::move(*value);
}

// What the tree lacks keeps its default. A value of the wrong kind throws Damaged.
template <class T>
void take_tree(const Tree& tree, T& value, Numbers numbers = Numbers::any, std::string_view key = "") {
  if constexpr (std::same_as<T, Tree>) {
    value = tree;
  } else if constexpr (std::is_scalar_v<T> || std::same_as<T, std::string> || IsSpelled<T>) {
    value = scalar_in<T>(tree, numbers, key);
  } else if constexpr (IsOptional<T>) {
    if (tree.kind != TreeKind::none) take_tree(tree, value.emplace(), numbers, key);
  } else if constexpr (IsVector<T>) {
    expect_of_key(tree.kind == TreeKind::list, key);
    value.clear();
    for (const auto& item : tree.items) take_tree(item, value.emplace_back(), numbers, key);
  } else if constexpr (IsMap<T>) {
    expect_of_key(tree.kind == TreeKind::record, key);
    for (std::size_t index = 0; index < tree.items.size(); ++index)
      take_tree(tree.items[index], value[tree.names[index]], numbers, key);
  } else {
    expect_of_key(tree.kind == TreeKind::record, key);
    const auto take_field = [&](std::string_view name, auto& field) {
      if (const auto* item = tree.find(name)) take_tree(*item, field, numbers, name);
    };
    value.fields([&](std::string_view names, auto&... fields) { (take_field(take_name(names), fields), ...); });
  }
}

}  // namespace gpuready
