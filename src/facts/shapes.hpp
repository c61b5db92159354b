// The shapes of value that the codecs know.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gpuready {

template <class T>
concept IsOptional = std::same_as<T, std::optional<typename T::value_type>>;
template <class T>
concept IsVector = std::same_as<T, std::vector<typename T::value_type>>;
template <class T>
concept IsMap = std::same_as<T, std::map<std::string, typename T::mapped_type>>;
// Version, Capability, PciAddress.
template <class T>
concept IsSpelled = requires(const T& value) { T::parse(value.text()); };

}  // namespace gpuready
