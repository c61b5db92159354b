// The CSV that nvidia-smi, hl-smi, xpu-smi and rocm-smi write, also after a spreadsheet has saved it.
#pragma once

#include <expected>

#include "base/text.hpp"

namespace gpuready {

inline constexpr std::size_t largest_usage_bytes = std::size_t{256} << 20U;
inline constexpr std::size_t most_usage_gpus = 256;

struct Sample {
  // From the start of the log, or the sample's number where the log has no times.
  double seconds = 0;
  // NaN where the GPU gave none.
  float percent = 0;
  float mebibytes = 0;
};

// A stretch in which a GPU worked.
struct Spell {
  double start = 0;
  double end = 0;
};

struct GpuUsage {
  std::string label;
  std::vector<Sample> samples;
  std::optional<double> total_mebibytes;
  // The rest is worked out from the samples. Each lasts until the next.
  std::vector<Spell> spells;
  double seconds = 0;
  double busy_seconds = 0;
  double longest_idle_seconds = 0;
  // Unset if no sample has one.
  std::optional<double> peak_percent;
  std::optional<double> peak_mebibytes;
  double mean_busy_percent = 0;
};

struct UsageLog {
  std::vector<GpuUsage> gpus;
  // Seconds since midnight at its start. Unset where the log has no times of day.
  std::optional<double> clock_start;
  bool has_times = false;
  std::size_t skipped_lines = 0;

  // "2 min 10 s", or "65 samples".
  [[nodiscard]] std::string span_text(double seconds) const;
  // "10:03:02".
  [[nodiscard]] std::string moment_text(double seconds) const;
};

// From its first bytes, without control characters.
bool is_usage_log(std::string_view start);
// The error completes "FILE ...".
std::expected<UsageLog, std::string> read_usage_log(std::string_view text);

}  // namespace gpuready
