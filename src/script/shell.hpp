// Enough of the shell's grammar to list a script's simple commands. Nothing is run or expanded.
#pragma once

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
  // The files that its output is redirected to.
  std::vector<ShellWord> outputs;
  // In an if, a case or a loop, after ||, or after a test and &&.
  bool is_conditional = false;
  // In a pipeline, so that it cannot change the script's own variables.
  bool is_piped = false;
  // How many subshells begin and end with it.
  int opens = 0;
  int closes = 0;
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
  // Where blanks keep a here-document's marker from ending it, or 0.
  int marker_line = 0;
  // Of the `exit` or `return` past which the shell does not read, or 0.
  int last_line = 0;
};

ShellScript parse_shell(std::string_view text);
bool is_assignment(std::string_view raw);

// One word of a script, quoted so that it arrives intact and no linter takes it for a mistake.
std::string script_word(std::string_view text);

// The length of the "<NAME>" that the text starts with, or 0. A redirection such as "<in >out" is none.
std::size_t slot_length(std::string_view text);

// The interpreter's name in the first line, behind env if need be.
std::string interpreter_of(std::string_view script);
bool is_bourne_shell(std::string_view interpreter);
// Whether a word such as -le switches that one-letter option on.
inline bool has_letter(std::string_view word, char letter) {
  return word.starts_with('-') && !word.starts_with("--") && word.contains(letter);
}

}  // namespace gpuready
