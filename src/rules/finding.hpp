#pragma once

#include "base/fields.hpp"
#include "base/text.hpp"

namespace gpuready {

// From best to worst.
GPUREADY_ENUM(Status, pass, not_checked, warn, fail)
GPUREADY_ENUM(Owner, user, node)

struct Fix {
  std::string text;
  // It can be pasted into a shell as it stands.
  bool is_command = false;

  bool operator==(const Fix&) const = default;
};
using Fixes = std::vector<Fix>;

inline Fix command(std::string text) { return {.text = std::move(text), .is_command = true}; }
inline Fix advice(std::string text) { return {.text = std::move(text)}; }

struct Finding {
  // Has a page in docs/codes. It is never reused for something else.
  std::string code;
  Status status = Status::pass;
  Owner owner = Owner::user;
  std::string subject;
  std::string summary;
  Strings evidence;
  // Alternatives, best first.
  Fixes fixes;
  // Findings with the same code and cause are told once. Empty if it stands alone.
  std::string cause;
  // It matters only to a command that loads the software in question.
  bool is_about_software = false;

  [[nodiscard]] bool is_node_fault() const { return status == Status::fail && owner == Owner::node; }
};
using Findings = std::vector<Finding>;

}  // namespace gpuready
