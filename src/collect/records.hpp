// The worker protocol: each record is a kind, a 64-bit length, and that many bytes.
#pragma once

#include <functional>

#include "facts/case.hpp"

namespace gpuready {

namespace record {
inline constexpr char step = 'S';
inline constexpr char facts = 'F';
inline constexpr char done = 'D';
}  // namespace record

std::string framed(char kind, std::string_view payload);

// What one worker has said so far.
struct WorkerProgress {
  std::vector<Step> steps;
  bool is_done = false;

  // Takes every whole record off the front of `received`. Throws Damaged.
  void take(std::string& received, Case& seen, const std::function<void(std::string_view)>& on_facts);
};

}  // namespace gpuready
