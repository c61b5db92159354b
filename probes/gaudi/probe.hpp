#pragma once

#include "collect/probe.hpp"
#include "probes/gaudi/facts.hpp"

namespace gpuready {

bool has_gaudi(const Request& request);

// Gaudi cards, from sysfs alone: opening a card takes it, and closing it resets it.
void collect_gaudi(const Request& request, Reporter& reporter);

// The matmul on those cards, through habana_frameworks. Gaudi's own interface has no stable layout to call it by.
void collect_gaudi_trials(const std::string& python, const std::vector<GaudiCard>& cards, Reporter& reporter);

}  // namespace gpuready
