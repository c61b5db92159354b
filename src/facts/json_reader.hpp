// Fills any struct that has a field list from JSON. A value of the wrong kind throws Damaged.
#pragma once

#include <nlohmann/json.hpp>

#include "base/bytes.hpp"
#include "base/fields.hpp"
#include "base/text.hpp"
#include "facts/shapes.hpp"

namespace gpuready {

// The stored formats have only counts, which are kept small enough to be added up.
enum class Numbers : std::uint8_t { counts, any };

template <Numbers numbers, class T>
void take_json(const nlohmann::json& json, T& value, std::string_view key) {
  const auto expect = [&](bool holds) {
    if (!holds) throw Damaged(formatted("is damaged: \"{}\" has the wrong kind of value", key));
  };
  if constexpr (std::is_enum_v<T> || IsSpelled<T>) {
    expect(json.is_string());
    std::optional<T> parsed;
    if constexpr (std::is_enum_v<T>) {
      parsed = enum_named<T>(json.get_ref<const std::string&>());
    } else {
      parsed = T::parse(json.get_ref<const std::string&>());
    }
    expect(parsed.has_value());
    value = *parsed;
  } else if constexpr (std::is_arithmetic_v<T>) {
    expect(numbers == Numbers::counts ? json.is_number_unsigned() && json <= 1'000'000
                                      : json.is_number() || json.is_boolean());
    value = json.get<T>();
  } else if constexpr (std::same_as<T, std::string>) {
    expect(json.is_string());
    value = json.get<std::string>();
  } else if constexpr (IsOptional<T>) {
    if (!json.is_null()) take_json<numbers>(json, value.emplace(), key);
  } else if constexpr (IsVector<T>) {
    expect(json.is_array());
    for (const auto& item : json) take_json<numbers>(item, value.emplace_back(), key);
  } else if constexpr (IsMap<T>) {
    expect(json.is_object());
    for (const auto& [name, item] : json.get_ref<const nlohmann::json::object_t&>())
      take_json<numbers>(item, value[name], key);
  } else {
    expect(json.is_object());
    const auto take_field = [&](std::string_view name, auto& field) {
      if (const auto found = json.find(name); found != json.end()) take_json<numbers>(*found, field, name);
    };
    value.fields([&](std::string_view names, auto&... fields) { (take_field(take_name(names), fields), ...); });
  }
}

}  // namespace gpuready
