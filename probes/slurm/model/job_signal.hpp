// The value of sbatch's --signal, such as "B:USR1@60".
#pragma once

#include "base/text.hpp"

namespace gpuready {

struct JobSignal {
  // As both `trap` and scancel take it: "USR1", or a number.
  std::string name;
  // How long before the end of the time limit. Empty for Slurm's default.
  std::string seconds;
  bool is_for_script = false;
  bool may_overlap_reservation = false;

  [[nodiscard]] std::string text() const;
};

// Nothing if sbatch would refuse it, or if no program could handle that signal.
std::optional<JobSignal> read_signal(std::string_view value);

}  // namespace gpuready
