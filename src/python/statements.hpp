// The import statements in Python source.
#pragma once

#include <optional>

#include "base/text.hpp"
#include "base/version.hpp"

namespace gpuready {

struct Statement {
  // Dotted, and with its leading dots if it is relative. Empty for a line that may change what later imports find.
  std::string module;
  // What `from` takes out of it.
  Strings names;
  // It is outside any if or def, and any try that would survive its failure.
  bool is_sure = false;
  // It stands for the file's first line that may add to the import path.
  bool ends_lead = false;
};

std::vector<Statement> statements_in(std::string_view source, const std::optional<Version>& python = std::nullopt);
// Whether every quote and bracket is closed. Python would refuse it otherwise.
bool is_balanced(std::string_view source);
// Whether a line that is no comment has the text, and with `is_unconditional` one that is under no `if` or `try`.
bool has_code(std::string_view source, std::string_view text, bool is_unconditional = false);

}  // namespace gpuready
