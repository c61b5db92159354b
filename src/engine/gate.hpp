// The case of a command that is about to start.
#pragma once

#include "engine/observe.hpp"

namespace gpuready {

// Completes an order for `run`. What the command's launchers would change is changed in this process.
void aim_at_command(const Strings& command, Order& order);
// As observe, and with the software of a wrapper script where every step of that can be followed.
Case observe_command(const Order& order);
// What the files say would fail is first tried for real, which adds to the case.
Report judge_and_rehearse(const Order& order, Case& seen);
Launcher launcher_of(const Strings& command);

}  // namespace gpuready
