#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

namespace gpuready {

// Time for a deadline, without the time for which the process was suspended. Read it at least every 100 ms.
class Stopwatch {
 public:
  std::chrono::milliseconds elapsed() {
    constexpr std::chrono::milliseconds longest_lap(250);
    const auto now = Clock::now();
    total_ += std::min<Clock::duration>(now - std::exchange(last_, now), longest_lap);
    return std::chrono::duration_cast<std::chrono::milliseconds>(total_);
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point last_ = Clock::now();
  Clock::duration total_{};
};

}  // namespace gpuready
