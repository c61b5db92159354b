// What a check leaves behind: a saved report, and a record of the node.
#pragma once

#include "cli/options.hpp"

namespace gpuready {

// With --redact, takes the names out of both.
void redact_if_asked(const Options& options, Snapshot& snapshot, Report& report);

// False, after a complaint, if --save names a file that could not be written.
bool save_if_asked(const Options& options, const Snapshot& snapshot, const Report& report);

// In a job whose GPUs work, outside any container. It never fails, and never waits long.
void refresh_profile(const Options& options, const Snapshot& snapshot);

}  // namespace gpuready
