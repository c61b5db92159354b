#pragma once

#include <functional>
#include <span>

#include "collect/probe.hpp"

namespace gpuready {

struct Supervision {
  std::chrono::milliseconds deadline{60'000};
  // Called about every 100 ms once the work has proved slow, with the steps under way.
  std::function<void(const std::vector<Step>&, std::chrono::milliseconds elapsed)> on_slow;
  // Called with the encoded facts that a probe publishes.
  std::function<void(const std::string& probe, std::string_view facts)> on_facts;
};

// Takes the probe's quick look, if it has one.
bool is_needed(const Probe& probe, const Request& request);

// Runs the probes side by side, each in a worker, and merges what they publish. It returns by the deadline whatever
// they do; one that did not finish leaves an Interruption. Time for which the job is suspended does not count. Call it
// while no other thread can hold a lock.
void collect(std::span<const Probe> probes, const Request& request, const Supervision& supervision, Case& seen);

}  // namespace gpuready
