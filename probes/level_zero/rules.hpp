#pragma once

#include "judge/context.hpp"
#include "probes/level_zero/facts.hpp"
#include "probes/level_zero/mask_model.hpp"

namespace gpuready {

// The Intel cards that this process may open, and how the driver would present them.
struct IntelLayout {
  std::vector<int> tiles;
  // The ordinal of each among all cards.
  std::vector<int> cards;
  Hierarchy hierarchy = Hierarchy::FLAT;
};

IntelLayout intel_layout(const LevelZeroFacts& facts, const Variables& variables);

// `id` is that of the first card: Max cards are FLAT by default, and others COMPOSITE.
Hierarchy hierarchy_of(const Variables& variables, std::string_view id = "0bd5");

// A node of Intel Max cards that is not here.
LevelZeroFacts imagined_intel_node(int cards, int tiles);

void judge_level_zero(const Context& context, Findings& findings);
// Then a crash in the driver is the mask's doing, and not the node's.
bool has_crashing_mask(const Context& context);

}  // namespace gpuready
