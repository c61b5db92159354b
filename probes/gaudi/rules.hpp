#pragma once

#include "judge/context.hpp"
#include "probes/gaudi/facts.hpp"

namespace gpuready {

// The cards that HABANA_VISIBLE_MODULES leaves, in its order. Nothing if PyTorch would refuse the value.
std::optional<std::vector<GaudiCard>> visible_gaudi_cards(const GaudiFacts& facts, const Variables& variables);

void judge_gaudi(const Context& context, Findings& findings);

}  // namespace gpuready
