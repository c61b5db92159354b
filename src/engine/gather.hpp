// What the engine's own files share.
#pragma once

#include "engine/observe.hpp"

namespace gpuready {

Case empty_case(const Order& order);
// Runs probes into a case. Under `run`, the ranks of a node share the work.
void gather(const Order& order, const std::vector<Probe>& probes, std::chrono::milliseconds deadline, Case& seen);
// Those that say the same inside a container as outside.
std::vector<Probe> outer_probes(const Order& order);

Case observe_script(Order order);
// Reads the software of each start that was found in a script. What keeps one from being read is added to its problems.
std::vector<Launch> read_launches(const Order& order, ScriptFacts& script);
Case observe_container(const Order& order);

}  // namespace gpuready
