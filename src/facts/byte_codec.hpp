// Any value with a field list as plain bytes, in field order. It costs a tenth of JSON, and keeps paths that are
// not UTF-8.
#pragma once

#include "base/bytes.hpp"
#include "base/fields.hpp"
#include "facts/shapes.hpp"

namespace gpuready {

template <class T>
void put_bytes(std::string& bytes, const T& value) {
  if constexpr (std::is_scalar_v<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (std::same_as<T, std::string>) {
    put_bytes(bytes, value.size());
    bytes += value;
  } else if constexpr (IsSpelled<T>) {
    put_bytes(bytes, value.text());
  } else if constexpr (IsOptional<T>) {
    put_bytes(bytes, value.has_value());
    if (value) put_bytes(bytes, *value);
  } else if constexpr (IsVector<T>) {
    put_bytes(bytes, value.size());
    for (const auto& item : value) put_bytes(bytes, item);
  } else if constexpr (IsMap<T>) {
    put_bytes(bytes, value.size());
    for (const auto& [key, item] : value) {
      put_bytes(bytes, key);
      put_bytes(bytes, item);
    }
  } else {
    value.fields([&](std::string_view /*names*/, const auto&... items) { (put_bytes(bytes, items), ...); });
  }
}

template <class T>
void take_bytes(std::string_view& bytes, T& value);

template <class T>
T take_bytes(std::string_view& bytes) {
  T value{};
  take_bytes(bytes, value);
  return value;
}

inline std::size_t take_count(std::string_view& bytes) {
  const auto count = take_bytes<std::size_t>(bytes);
  if (count > bytes.size()) throw Damaged("has a count larger than itself");
  return count;
}

// An unset optional keeps what `value` had, and a map keeps its other keys.
template <class T>
void take_bytes(std::string_view& bytes, T& value) {
  if constexpr (std::same_as<T, bool>) {
    value = take_bytes<char>(bytes) != 0;
  } else if constexpr (std::is_scalar_v<T>) {
    value = value_at<T>(bytes, 0);
    if constexpr (std::is_enum_v<T>) {
      if (enum_name(value).empty()) throw Damaged("has a value of no known kind");
    }
    bytes.remove_prefix(sizeof value);
  } else if constexpr (std::same_as<T, std::string>) {
    const auto length = take_count(bytes);
    value = bytes.substr(0, length);
    bytes.remove_prefix(length);
  } else if constexpr (IsSpelled<T>) {
    value = T::parse(take_bytes<std::string>(bytes)).value_or(T{});
  } else if constexpr (IsOptional<T>) {
    if (take_bytes<char>(bytes) != 0) value = take_bytes<typename T::value_type>(bytes);
  } else if constexpr (IsVector<T>) {
    value.clear();
    for (auto left = take_count(bytes); left > 0; --left) take_bytes(bytes, value.emplace_back());
  } else if constexpr (IsMap<T>) {
    for (auto left = take_count(bytes); left > 0; --left) {
      const auto key = take_bytes<std::string>(bytes);
      value[key] = take_bytes<typename T::mapped_type>(bytes);
    }
  } else {
    value.fields([&](std::string_view /*names*/, auto&... items) { (take_bytes(bytes, items), ...); });
  }
}

}  // namespace gpuready
