#pragma once

#include "base/fields.hpp"
#include "base/text.hpp"

namespace gpuready {

// Whose code a step runs. A `monitor` is a part of the driver that jobs need not call, and `user` is a library that the
// user's environment or variables supply.
GPUREADY_ENUM(Party, gpuready, loader, driver, monitor, user)

// A call that a worker had begun and not finished.
struct Step {
  std::string call;
  std::optional<int> device;
  Party party = Party::gpuready;
  GPUREADY_FIELDS(call, device, party)

  // In place of a device, for a call that is made beside those that have none.
  static constexpr int beside = -1;
};

GPUREADY_ENUM(Ending, timed_out, crashed, not_started)
// Who was being waited for, where no step says.
GPUREADY_ENUM(Blame, gpuready, scheduler, site)

// A probe that did not finish.
struct Interruption {
  std::string probe;
  Blame blame = Blame::gpuready;
  Ending ending = Ending::timed_out;
  // "60 s", "signal 11 (Segmentation fault)", "exit status 1".
  std::string detail;
  std::vector<Step> steps;
  // The end of what it printed.
  std::string output;
  GPUREADY_FIELDS(probe, blame, ending, detail, steps, output)
};

}  // namespace gpuready
