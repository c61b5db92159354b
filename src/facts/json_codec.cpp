#include <nlohmann/json.hpp>

#include "facts/codec.hpp"
#include "facts/documents.hpp"
#include "facts/shapes.hpp"

namespace gpuready {
namespace {

using OrderedJson = nlohmann::ordered_json;

template <class T>
OrderedJson json_of(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return enum_name(value);
  } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
    return value;
  } else if constexpr (IsSpelled<T>) {
    return value.text();
  } else if constexpr (IsOptional<T>) {
    return value ? json_of(*value) : OrderedJson();
  } else if constexpr (IsVector<T>) {
    auto array = OrderedJson::array();
    for (const auto& item : value) array.push_back(json_of(item));
    return array;
  } else if constexpr (IsMap<T>) {
    auto object = OrderedJson::object();
    for (const auto& [key, item] : value) object[key] = json_of(item);
    return object;
  } else {
    auto object = OrderedJson::object();
    const auto put = [&](std::string_view name, OrderedJson item) {
      if (!item.is_null()) object[std::string(name)] = std::move(item);
    };
    value.fields([&](std::string_view names, const auto&... items) { (put(take_name(names), json_of(items)), ...); });
    return object;
  }
}

}  // namespace

OrderedJson to_json(const Snapshot& snapshot) { return json_of(snapshot); }
OrderedJson to_json(const InspectedFile& file) { return json_of(file); }
OrderedJson to_json(const Record& record) { return json_of(record); }
OrderedJson to_json(const NodeRecord& node) { return json_of(node); }

std::string profile_json(const std::vector<NodeRecord>& nodes) {
  return json_of(Document{.schema = newest_schema, .nodes = nodes})
             .dump(1, ' ', false, OrderedJson::error_handler_t::replace) +
         "\n";
}

}  // namespace gpuready
