#pragma once

#include "collect/probe.hpp"

namespace gpuready {

bool has_gaudi(const Request& request);

// Gaudi cards, from sysfs alone: opening a card takes it, and closing it resets it.
void collect_gaudi(const Request& request, Reporter& reporter);

// The matmul on request.gaudi_cards, through habana_frameworks in request.python. Gaudi's own interface has no stable
// layout to call it by.
void collect_gaudi_trials(const Request& request, Reporter& reporter);

}  // namespace gpuready
