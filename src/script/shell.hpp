// Enough of the shell's grammar to list a script's simple commands. Nothing is run or expanded.
#pragma once

#include <span>

#include "base/text.hpp"

namespace gpuready {

// These stand for characters that quoting has made plain.
inline constexpr char plain_dollar = '\x01';
inline constexpr char plain_backtick = '\x02';

struct ShellWord {
  std::string raw;
  // Without its quotes. Expansions are left as they are.
  std::string text;
};

struct ShellCommand {
  int line = 0;
  // The NAME=VALUE words that come first.
  std::vector<ShellWord> assignments;
  std::vector<ShellWord> words;
  // The function whose body it is in.
  std::string function;
  // In an if, a case or a loop, or after ||.
  bool is_conditional = false;
  // In a pipeline or in parentheses, so that it cannot change the script's own variables.
  bool is_apart = false;
  // The operator after it: ";", "&", "|", "&&" or "||".
  std::string ending;

  [[nodiscard]] std::string_view name() const { return words.empty() ? std::string_view() : words.front().text; }
};

struct ShellScript {
  std::vector<ShellCommand> commands;
  // Lines that hold only a comment. Those in here-documents and strings do not count.
  std::vector<int> comment_lines;
  // Where a quote or bracket opens that is never closed, or 0.
  int unclosed_line = 0;
};

ShellScript parse_shell(std::string_view text);

// One word of a script, quoted so that it arrives intact and no linter takes it for a mistake.
std::string script_word(std::string_view text);

// The length of the "<NAME>" that the text starts with, or 0. A redirection such as "<in >out" is none.
std::size_t slot_length(std::string_view text);

// Arguments that a shell has already expanded.
std::vector<ShellWord> as_shell_words(const Strings& arguments);
// The command that is really started: what is left after srun, mpirun, env, time and their options.
std::span<const ShellWord> unwrapped(std::span<const ShellWord> words);

// What an `env` among those launchers does to the command's variables.
struct VariableChanges {
  bool clears = false;
  Strings unset;
  std::vector<ShellWord> assignments;

  [[nodiscard]] bool removes(std::string_view name) const;
};
VariableChanges changes_by_env(std::span<const ShellWord> words);

// How many torchrun would start, or with `counts_mpi` mpirun too.
std::optional<int> processes_on_node(std::span<const ShellWord> words, bool counts_mpi);
// It does no work of its own, as echo and cd do not.
bool is_housekeeping(std::string_view command);

// The interpreter's name in the first line, behind env if need be.
std::string interpreter_of(std::string_view script);
bool is_bourne_shell(std::string_view interpreter);

}  // namespace gpuready
