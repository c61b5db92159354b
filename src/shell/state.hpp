// What is known of a shell, part of the way through a script.
#pragma once

#include <map>
#include <memory>

#include "shell/syntax.hpp"

namespace gpuready {

// In a value, each of these stands for any text. The first is text that only the job can tell. The second is where the
// branches of an unknown condition have left different text; in a search path it stands for whole entries.
inline constexpr const char* unknown_text = "\x1f";
inline constexpr char differing_mark = '\x1e';
// All that is known of it is that it is not empty.
inline constexpr const char* unknown_word = "\x1f\x1d\x1f";

inline bool is_known(std::string_view value) { return value.find_first_of("\x1e\x1f") == std::string_view::npos; }
inline std::optional<std::string> if_known(std::string_view value) {
  return is_known(value) ? std::optional<std::string>(value) : std::nullopt;
}

// Nothing where the answer depends on what is not known.
using Truth = std::optional<bool>;
inline Truth negated(Truth truth) { return truth ? Truth(!*truth) : truth; }
inline Truth is_empty_text(std::string_view text) {
  if (text.find_first_not_of("\x1e\x1f") != std::string_view::npos) return false;
  return text.empty() ? Truth(true) : std::nullopt;
}

// A search path without the entries that are not known.
std::string known_entries(std::string_view path);

// A command that is not a test is taken to succeed, without that being known.
enum class Exit : std::uint8_t { success, failure, likely_success, unknown };

inline Exit status_of(Truth holds) { return !holds ? Exit::unknown : *holds ? Exit::success : Exit::failure; }

struct ShellVariable {
  // An array's elements, or else its one value. None if it is unset.
  Strings items;
  bool is_exported = false;
  // Only some branches of an unknown condition have exported it.
  bool may_be_unexported = false;
  // It was set for one command. If a function exports it, bash lets it outlast that command.
  bool is_temporary = false;
  // Otherwise it may be unset, or have any number of elements.
  bool has_known_shape = true;
  // Assignments do more to it than is followed, as after `declare -i`.
  bool is_opaque = false;

  static ShellVariable unknown() { return {.items = {unknown_text}, .has_known_shape = false}; }
  // It may be exported too.
  static ShellVariable anything() {
    return {.items = {unknown_text}, .is_exported = true, .may_be_unexported = true, .has_known_shape = false};
  }
  bool operator==(const ShellVariable&) const = default;
};

struct ShellFunction {
  // Null if the branches of an unknown condition have left different ones.
  std::shared_ptr<const ShellNode> body;
  bool is_exported = false;
  bool operator==(const ShellFunction&) const = default;
};

struct ShellState {
  std::map<std::string, ShellVariable> variables;
  std::map<std::string, ShellFunction> functions;
  // $1 and so on.
  ShellVariable arguments = ShellVariable::unknown();
  // For each function that is under way, the variables that its own hide.
  std::vector<std::map<std::string, std::optional<ShellVariable>>> hidden;
  // The letters that `set` has switched on, with p for pipefail.
  std::string options;
  Exit status = Exit::success;
  // What the innermost $(...) has printed.
  std::string output;
  // No way through the script comes here.
  bool has_ended = false;

  bool operator==(const ShellState&) const = default;

  // What a program would get. A value may be partly known.
  [[nodiscard]] std::map<std::string, std::string> exported() const;
  // Makes the changes that lead from `exported()` to these.
  void export_changes(const std::map<std::string, std::string>& earlier, const std::map<std::string, std::string>& now);
  // What a new shell would start with.
  [[nodiscard]] ShellState inherited() const;
  // Keeps what holds whichever of the two it is.
  void merge(ShellState other);
};

ShellState state_with(const std::map<std::string, std::string>& exported);

}  // namespace gpuready
