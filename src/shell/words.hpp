// A word as its parts, which the evaluator expands.
#pragma once

#include "base/text.hpp"

namespace gpuready {

enum class PartKind : std::uint8_t { text, parameter, command, arithmetic, opaque };

struct WordPart {
  PartKind kind = PartKind::text;
  // The text itself, or what stands inside ${...}, $(...) or $((...)).
  std::string text;
  bool is_quoted = false;
};

// `raw` is a word as it was typed. With `is_quoted` it stands inside double quotes.
std::vector<WordPart> parts_of(std::string_view raw, bool is_quoted = false);

// What stands inside ${...}.
struct Parameter {
  std::string name;
  // "@", "*" or an element's number, as typed.
  std::optional<std::string> index;
  bool wants_length = false;
  // Such as ":-" or "%%", and the word after it as typed.
  std::string operation;
  std::string operand;
};

// Nothing for a form that is not followed.
std::optional<Parameter> read_parameter(std::string_view text);

}  // namespace gpuready
