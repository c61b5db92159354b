// The options of sbatch from 20.11 to 26.05, and the forms of their values. Plugins may add more.
#pragma once

#include "base/text.hpp"

namespace gpuready {

enum class Value : std::uint8_t { none, required, optional };

struct SbatchOption {
  std::string_view name;
  char letter = 0;
  Value value = Value::none;
};

const std::vector<SbatchOption>& sbatch_options();
// The one of that name, or else all that it abbreviates.
std::vector<SbatchOption> options_starting(std::string_view name);
std::optional<SbatchOption> option_lettered(char letter);

// M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. Zero is no limit.
std::optional<std::int64_t> parse_seconds(std::string_view text);
// "1-12:00:00".
std::string time_text(std::int64_t seconds);
// "1h", "1.5 days" and "2h30m" as Slurm wants them.
std::optional<std::string> meant_time(std::string_view text);
std::optional<std::int64_t> parse_megabytes(std::string_view text);
std::optional<std::string> meant_memory(std::string_view text);

}  // namespace gpuready
