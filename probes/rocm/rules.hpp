#pragma once

#include "judge/context.hpp"
#include "probes/rocm/facts.hpp"

namespace gpuready {

void judge_rocm(const Context& context, Findings& findings);

}  // namespace gpuready
