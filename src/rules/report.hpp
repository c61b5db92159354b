#pragma once

#include "model/targets.hpp"
#include "rules/finding.hpp"

namespace gpuready {

// From best to worst.
GPUREADY_ENUM(Cell, ok, unknown, jit, warn, fail)

// One package against each target GPU.
struct Column {
  std::string package;
  std::vector<Cell> cells;
};

enum class ExitCode : std::uint8_t { fine = 0, will_fail = 1, bad_call = 2, node_fault = 3 };

struct Report {
  Targets targets;
  std::vector<Column> columns;
  // Worst first.
  Findings findings;

  [[nodiscard]] Status status() const;
  [[nodiscard]] ExitCode exit_code(bool strict) const;
  // Folds findings that share a cause, and sorts them.
  void settle();
};

// The verdict of `check`.
Report judge(const Snapshot& snapshot, const Question& question);
// What `inspect` has to say beyond its listing.
Report judge_inspection(const Snapshot& snapshot);

}  // namespace gpuready
