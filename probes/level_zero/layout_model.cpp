#include "probes/level_zero/rules.hpp"

namespace gpuready {

Hierarchy hierarchy_of(const Variables& variables, std::string_view id) {
  return enum_named<Hierarchy>(variables["ZE_FLAT_DEVICE_HIERARCHY"])
      .value_or(id.starts_with("0b") ? Hierarchy::FLAT : Hierarchy::COMPOSITE);
}

IntelLayout intel_layout(const LevelZeroFacts& facts, const Variables& variables) {
  IntelLayout layout;
  for (const auto& card : facts.cards) {
    if (card.render_node.error != 0) continue;
    const auto* model = model_with_id(intel_id, card.id);
    if (layout.cards.empty()) layout.hierarchy = hierarchy_of(variables, card.id);
    layout.cards.push_back(static_cast<int>(&card - facts.cards.data()));
    layout.tiles.push_back(card.tiles.value_or(model != nullptr ? model->tiles : 1));
  }
  // Before release 23.30 there was only COMPOSITE, and for a while after that it was the default.
  const int build = facts.driver_build.value_or(99999);
  const bool shows_cards = facts.devices && std::ranges::any_of(*facts.devices, [](const ZeDevice& device) {
                             return device.tiles.size() > 1;
                           });
  if (build < 26918 || (build <= 27191 && shows_cards)) layout.hierarchy = Hierarchy::COMPOSITE;
  return layout;
}

LevelZeroFacts imagined_intel_node(int cards, int tiles) {
  LevelZeroFacts facts;
  for (int card = 0; card < cards; ++card)
    facts.cards.push_back(
        {.address = {.bus = static_cast<unsigned>(card) + 1}, .id = tiles == 1 ? "0bda" : "0bd5", .tiles = tiles});
  return facts;
}

}  // namespace gpuready
