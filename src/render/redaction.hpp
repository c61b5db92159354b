// Takes the names of people and machines out of a report, before it is laid out.
#pragma once

#include "rules/report.hpp"

namespace gpuready {

struct PrivateNames {
  Strings users;
  Strings hosts;
  Strings homes;
};

void redact(const PrivateNames& names, Snapshot& snapshot, Report& report);

}  // namespace gpuready
