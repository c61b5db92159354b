#include "probes/cuda/mask_model.hpp"

#include "base/lists.hpp"

namespace gpuready {
namespace {

bool is_uuid(std::string_view item) { return item.starts_with("GPU-") || item.starts_with("MIG-"); }

struct Item {
  // What it selects, the same for every spelling of one GPU. Empty if it ends the list.
  std::string device;
  std::string remark;
};

Item read_index(std::string_view item, const std::optional<Strings>& uuids) {
  const auto unsigned_item = item.starts_with('+') ? item.substr(1) : item;
  const auto digits = unsigned_item.substr(0, unsigned_item.find_first_not_of("0123456789"));
  const auto index = parse_number<std::size_t>(digits);
  if (!index) return {.remark = formatted("\"{}\" is not a device number, and ends the list", item)};
  if (uuids && *index >= uuids->size()) {
    return {.remark = formatted("there is no device {} among the {} here, which ends the list", *index,
                                counted(uuids->size(), "GPU"))};
  }
  return {.device = std::to_string(*index),
          .remark = digits == unsigned_item
                        ? ""
                        : formatted("\"{}\" is read as {}: only commas separate devices", item, *index)};
}

Item read_uuid(std::string_view item, const std::optional<Strings>& uuids) {
  // The kernel module does not list MIG instances.
  if (!uuids || item.starts_with("MIG-") || contains(*uuids, "")) return {.device = std::string(item)};
  const auto named = filtered(*uuids, [&](const auto& uuid) { return uuid.starts_with(item); });
  if (named.size() == 1) return {.device = named.front()};
  return {.remark = formatted("\"{}\" matches {} here, which ends the list", item,
                              named.empty() ? "no GPU" : "several GPUs")};
}

}  // namespace

VisibleDevices read_visible_devices(std::string_view value, const std::optional<Strings>& uuids) {
  if (trim(value).empty()) return {.remark = "an empty value hides every GPU"};
  VisibleDevices visible;
  const bool by_uuid = is_uuid(trim(value));
  for (auto text : split(value.ends_with(',') ? value.substr(0, value.size() - 1) : value, ',')) {
    text = trim(text);
    auto item = by_uuid ? read_uuid(text, uuids) : read_index(text, uuids);
    if (is_uuid(text) != by_uuid)
      item = {.remark = formatted("numbers and UUIDs cannot be mixed, so \"{}\" ends the list", text)};
    if (visible.remark.empty()) visible.remark = item.remark;
    if (item.device.empty()) break;
    if (contains(visible.items, item.device))
      return {.remark = formatted("\"{}\" names a GPU twice, which hides them all", text)};
    visible.items.push_back(std::move(item.device));
  }
  return visible;
}

}  // namespace gpuready
