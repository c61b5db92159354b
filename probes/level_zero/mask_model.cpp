#include "probes/level_zero/mask_model.hpp"

#include <cerrno>
#include <cstdlib>
#include <map>
#include <set>
#include <utility>

#include "base/lists.hpp"

namespace gpuready {
namespace {

using Selection = std::map<int, std::set<int>>;

// As the driver splits: a separator at the very end adds nothing.
std::vector<std::string_view> fields_of(std::string_view text, char separator) {
  auto fields = split(text, separator);
  if (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

// As std::stoul with base 0, cut to 32 bits. Nothing where that throws, which aborts the process.
std::optional<std::uint32_t> number_in(std::string_view field, std::string& remark) {
  const std::string text(field);
  char* end = nullptr;
  errno = 0;
  const auto number = static_cast<std::uint32_t>(std::strtoul(text.c_str(), &end, 0));
  if (end == text.c_str() || errno == ERANGE) {
    remark = formatted("\"{}\" is not a number that it can read", field);
    return std::nullopt;
  }
  const auto plain = trim(field).substr(trim(field).starts_with('+') ? 1 : 0);
  const bool is_hex = plain.starts_with("0x") && *end == '\0';
  if (remark.empty() && !is_hex && !plain.starts_with('-') && parse_number<std::uint64_t>(plain) != number)
    remark = formatted("\"{}\" is read as {}", trim(field), number);
  return number;
}

std::vector<std::pair<int, int>> all_tiles(const std::vector<int>& tiles) {
  std::vector<std::pair<int, int>> all;
  for (int card = 0; card < std::ssize(tiles); ++card) {
    for (int tile = 0; tile < tiles[card]; ++tile) all.emplace_back(card, tile);
  }
  return all;
}

MaskOutcome select(std::string_view entry, Hierarchy hierarchy, const std::vector<int>& tiles, Selection& selection,
                   std::string& remark) {
  const auto drop = [&](const std::string& why) {
    if (remark.empty()) remark = formatted("\"{}\" is dropped: {}", trim(entry), why);
    return MaskOutcome::ok;
  };
  const auto fields = fields_of(entry, '.');
  if (fields.empty()) {
    remark = "one of its entries is empty";
    return MaskOutcome::segfault;
  }
  const auto first = number_in(fields[0], remark);
  if (!first) return MaskOutcome::abort;
  if (hierarchy != Hierarchy::COMPOSITE) {
    const auto all = all_tiles(tiles);
    if (fields.size() > 1) return drop("CARD.TILE has a meaning only under ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE");
    if (*first >= all.size()) return drop(formatted("this process has only {}", counted(all.size(), "tile")));
    selection[all[*first].first].insert(all[*first].second);
    return MaskOutcome::ok;
  }
  if (*first >= tiles.size()) return drop(formatted("this process has only {}", counted(tiles.size(), "card")));
  const auto card = static_cast<int>(*first);
  for (int tile = 0; fields.size() == 1 && tile < tiles[card]; ++tile) selection[card].insert(tile);
  if (fields.size() == 1) return MaskOutcome::ok;
  const auto tile = number_in(fields[1], remark);
  if (!tile) return MaskOutcome::abort;
  if (std::cmp_greater_equal(*tile, tiles[card]))
    return drop(formatted("that card has only {}", counted(static_cast<std::size_t>(tiles[card]), "tile")));
  if (fields.size() == 3) return drop("compute engines can no longer be selected");
  if (fields.size() > 3) {
    remark = formatted("\"{}\" has too many dots", trim(entry));
    return MaskOutcome::abort;
  }
  selection[card].insert(static_cast<int>(*tile));
  return MaskOutcome::ok;
}

// "0-3" is four entries, "0.*" a whole card, "0:1" a tile, and "010" is ten.
void add_meant(std::string_view word, Hierarchy hierarchy, const std::vector<int>& tiles, Strings& meant) {
  const auto parts = words(word, ".:");
  const auto first = parts.empty() ? std::nullopt : parse_number(before(parts[0], "-"));
  if (!first) return;
  const auto all = all_tiles(tiles);
  const auto count = static_cast<int>(hierarchy == Hierarchy::COMPOSITE ? tiles.size() : all.size());
  for (int number = *first;
       parts.size() == 1 && number <= parse_number(after(word, "-")).value_or(*first) && number < count; ++number) {
    add_once(meant, std::to_string(number));
  }
  for (std::size_t index = 0; parts.size() > 1 && index < all.size(); ++index) {
    const auto [card, tile] = all[index];
    if (card != *first || (parts[1] != "*" && parse_number(parts[1]) != tile)) continue;
    add_once(meant, hierarchy == Hierarchy::COMPOSITE ? formatted("{}.{}", card, tile) : std::to_string(index));
  }
}

}  // namespace

Exposure apply_affinity_mask(std::string_view mask, Hierarchy hierarchy, const std::vector<int>& tiles) {
  Exposure exposure;
  Selection selection;
  if (mask.empty() || mask == "default") {
    for (const auto& [card, tile] : all_tiles(tiles)) selection[card].insert(tile);
    mask = {};
  }
  for (const auto entry : fields_of(mask, ',')) {
    exposure.outcome = select(entry, hierarchy, tiles, selection, exposure.remark);
    if (exposure.outcome != MaskOutcome::ok) return exposure;
  }
  for (const auto& [card, chosen] : selection) {
    if (hierarchy == Hierarchy::COMPOSITE) exposure.devices.push_back({card, {chosen.begin(), chosen.end()}});
    for (const int tile : hierarchy == Hierarchy::COMPOSITE ? std::set<int>{} : chosen)
      exposure.devices.push_back({card, {tile}});
  }
  if (exposure.devices.empty()) exposure.outcome = MaskOutcome::no_devices;
  return exposure;
}

std::string meant_affinity_mask(std::string_view mask, Hierarchy hierarchy, const std::vector<int>& tiles) {
  Strings meant;
  for (const auto word : words(mask, ",; \t\n\"'[]")) add_meant(word, hierarchy, tiles, meant);
  return join(meant, ",");
}

}  // namespace gpuready
