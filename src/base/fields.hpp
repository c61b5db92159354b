// Field lists, from which one codec serves workers, the cache and JSON output.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#define GPUREADY_FIELDS(...)              \
  template <class Visit>                  \
  void fields(const Visit& visit) {       \
    visit(#__VA_ARGS__, __VA_ARGS__);     \
  }                                       \
  template <class Visit>                  \
  void fields(const Visit& visit) const { \
    visit(#__VA_ARGS__, __VA_ARGS__);     \
  }

// An enumeration that is written by name.
#define GPUREADY_ENUM(Name, ...)                  \
  enum class Name : std::uint8_t { __VA_ARGS__ }; \
  constexpr std::string_view enumerator_names(Name) { return #__VA_ARGS__; }

namespace gpuready {

// Takes the first name off a list that a macro above made.
constexpr std::string_view take_name(std::string_view& names) {
  const auto comma = names.find(", ");
  const auto name = names.substr(0, comma);
  names.remove_prefix(comma == std::string_view::npos ? names.size() : comma + 2);
  return name;
}

template <class Enum>
constexpr std::string_view enum_name(Enum value) {
  auto names = enumerator_names(value);
  for (int skipped = 0; skipped < static_cast<int>(value); ++skipped) take_name(names);
  return take_name(names);
}

template <class Enum>
constexpr std::optional<Enum> enum_named(std::string_view name) {
  auto names = enumerator_names(Enum{});
  for (int index = 0; !names.empty(); ++index) {
    if (take_name(names) == name) return static_cast<Enum>(index);
  }
  return std::nullopt;
}

}  // namespace gpuready
