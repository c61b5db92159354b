// The requirements in a package's METADATA.
#pragma once

#include "base/text.hpp"
#include "base/version.hpp"

namespace gpuready {

// Lower case, with each run of "-_." as one "-".
std::string canonical_name(std::string_view name);

struct Requirement {
  std::string name;
  // ">=9.8,<10"
  std::string specifiers;
  // It has a marker, so it holds only for an extra or on some platforms.
  bool is_conditional = false;
  // Only an extra asks for it.
  bool is_extra = false;
  // What follows the semicolon.
  std::string marker;

  // It goes by the release numbers. Where only a suffix such as rc1 or +cu124 could forbid it, it is allowed.
  [[nodiscard]] bool allows(std::string_view version) const;
  // Whether a plain install on Linux, on x86 or Arm, under that Python brings it. False where the marker is not
  // understood.
  [[nodiscard]] bool applies(const Version& python) const;
  // The version that == or >= names.
  [[nodiscard]] std::optional<Version> floor() const;
};

std::vector<Requirement> requirements_in(std::string_view metadata);

}  // namespace gpuready
