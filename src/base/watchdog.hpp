// A deadline for the main process, whose own reads can hang on a file system as a worker's can. A process has at most
// one watchdog. It gives up when the process has noted nothing for `patience`.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

namespace gpuready {

// Names what the process is about to do, as in "reading the configuration".
void note_step(std::string_view step);
// From a wait that has a deadline of its own.
void note_progress();
// Before a wait that is the user's to end, such as for a pager.
void stop_watching();

struct Watched {
  // The last that was given to note_result.
  std::optional<int> result;
  // Empty if it finished. Otherwise a clause, such as "reading the configuration did not finish in 60 s".
  std::string trouble;
};

// Watches from a thread. If this process stalls, it ends with the status that `conclude` gives.
void exit_if_stalled(std::chrono::milliseconds patience, std::function<int(const Watched&)> conclude);

// Does the work in a child process, so that neither a hang nor a crash in it can take this one along.
Watched run_watched(std::chrono::milliseconds patience, const std::function<void()>& work);
void note_result(int result);

}  // namespace gpuready
