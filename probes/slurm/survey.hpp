#pragma once

#include <chrono>
#include <functional>

#include "base/signals.hpp"
#include "facts/survey.hpp"

namespace gpuready {

struct SurveyOrder {
  // The job's command, to which the path of its report is added.
  Strings command;
  // More options for sbatch.
  Strings options;
  // Empty, and shared with the nodes.
  std::string folder;
  std::size_t most_jobs = 0;
  std::chrono::seconds time_limit{};
  std::function<void(std::size_t ended, std::size_t queued)> on_progress;
};

// Runs a job for each visit that is waiting. It stops early for a held signal. Returns why jobs may be left, if any
// may.
std::optional<std::string> make_visits(std::vector<Visit>& visits, const SurveyOrder& order,
                                       const HeldSignals& signals);

}  // namespace gpuready
