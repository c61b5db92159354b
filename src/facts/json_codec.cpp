#include <nlohmann/json.hpp>

#include "facts/codec.hpp"
#include "facts/documents.hpp"
#include "facts/shapes.hpp"

namespace gpuready {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
Json json_of(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return enum_name(value);
  } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
    return value;
  } else if constexpr (IsSpelled<T>) {
    return value.text();
  } else if constexpr (IsOptional<T>) {
    return value ? json_of(*value) : Json();
  } else if constexpr (IsVector<T>) {
    auto array = Json::array();
    for (const auto& item : value) array.push_back(json_of(item));
    return array;
  } else if constexpr (IsMap<T>) {
    auto object = Json::object();
    for (const auto& [key, item] : value) object[key] = json_of(item);
    return object;
  } else {
    auto object = Json::object();
    const auto put = [&](std::string_view name, Json item) {
      if (!item.is_null()) object[std::string(name)] = std::move(item);
    };
    value.fields([&](std::string_view names, const auto&... items) { (put(take_name(names), json_of(items)), ...); });
    return object;
  }
}

}  // namespace

Json to_json(const Snapshot& snapshot) { return json_of(snapshot); }
Json to_json(const InspectedFile& file) { return json_of(file); }
Json to_json(const Record& record) { return json_of(record); }
Json to_json(const NodeRecord& node) { return json_of(node); }

std::string profile_json(const std::vector<NodeRecord>& nodes) {
  return json_of(Document{.schema = newest_schema, .nodes = nodes})
             .dump(1, ' ', false, Json::error_handler_t::replace) +
         "\n";
}

}  // namespace gpuready
