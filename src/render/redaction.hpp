// Takes secrets, and the names of people and machines, out of a report before it is laid out.
#pragma once

#include "judge/report.hpp"

namespace gpuready {

struct PrivateNames {
  // The first of each of these two is what $USER and $HOME hold.
  Strings users;
  Strings hosts;
  Strings homes;
  // The site's address for help, which names nobody.
  std::string support;
};

void redact(const PrivateNames& names, Case& seen, Report& report);

// For every report, with or without --redact.
void mask_secrets(Report& report);
void mask_secrets(Case& seen);

}  // namespace gpuready
