#include "probes/rocm/mask_model.hpp"

#include <cstdlib>
#include <numeric>

#include "base/lists.hpp"

namespace gpuready {
namespace {

// Blanks are trimmed, hex and octal are read, and a UUID is a unique prefix in any case.
std::optional<std::size_t> rocr_item(std::string_view item, const Strings& uuids) {
  const auto text = lower(trim(item));
  if (text.starts_with("gpu-")) {
    const auto is_named = [&](const std::string& uuid) { return lower(uuid).starts_with(text); };
    if (std::ranges::count_if(uuids, is_named) != 1) return std::nullopt;
    return std::ranges::find_if(uuids, is_named) - uuids.begin();
  }
  char* end = nullptr;
  const auto index = std::strtoul(text.c_str(), &end, 0);
  return text.empty() || *end != '\0' ? std::nullopt : std::optional(index);
}

// Plain decimal only, or the first UUID that matches.
std::optional<std::size_t> hip_item(std::string_view item, const Strings& uuids) {
  if (item.starts_with("GPU-"))
    return std::ranges::find_if(uuids, [&](const auto& uuid) { return uuid.starts_with(item); }) - uuids.begin();
  const auto index = parse_number<std::size_t>(item);
  return index && std::to_string(*index) == item ? index : std::nullopt;
}

void apply(const Variables& variables, const std::string& name, const Strings& all_uuids, RocmVisibility& visibility) {
  if (!variables.has(name)) return;
  const bool is_rocr = name.starts_with("ROCR");
  const auto uuids = mapped(visibility.gpus, [&](std::size_t gpu) { return all_uuids[gpu]; });
  const auto note = [&](std::string remark) {
    if (visibility.remark.empty())
      std::tie(visibility.variable, visibility.remark) = std::pair(name, std::move(remark));
  };
  if (variables[name].empty()) note("an empty value hides every GPU");
  std::vector<std::size_t> kept;
  auto items = split(variables[name], ',');
  if (!items.empty() && items.back().empty()) items.pop_back();
  for (const auto item : items) {
    const auto index = (is_rocr ? rocr_item : hip_item)(item, uuids);
    const bool is_valid = index && *index < uuids.size();
    if (is_valid && !(is_rocr && contains(kept, visibility.gpus[*index]))) {
      add_once(kept, visibility.gpus[*index]);
      continue;
    }
    const auto* among = !is_rocr && variables.has("ROCR_VISIBLE_DEVICES")
                            ? "that ROCR_VISIBLE_DEVICES leaves, which count from 0"
                            : "here";
    note(is_valid
             ? formatted("\"{}\" is repeated, which ends the list", item)
             : formatted("\"{}\" is none of the {} {}, and ends the list", item, counted(uuids.size(), "GPU"), among));
    break;
  }
  visibility.gpus = std::move(kept);
}

}  // namespace

RocmVisibility apply_rocm_masks(const Variables& variables, const Strings& uuids) {
  RocmVisibility visibility{.gpus = std::vector<std::size_t>(uuids.size())};
  std::iota(visibility.gpus.begin(), visibility.gpus.end(), 0);
  apply(variables, "ROCR_VISIBLE_DEVICES", uuids, visibility);
  apply(variables, variables.has("HIP_VISIBLE_DEVICES") ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES", uuids,
        visibility);
  return visibility;
}

}  // namespace gpuready
