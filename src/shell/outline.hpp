// A script's simple commands in the order of its text, for the rules about how it is written. Nothing is evaluated.
#pragma once

#include "base/lists.hpp"
#include "shell/syntax.hpp"

namespace gpuready {

struct ShellCommand {
  int line = 0;
  std::vector<ShellWord> assignments;
  std::vector<ShellWord> words;
  // The function whose body it is in.
  std::string function;
  // In an if, a case or a loop, after ||, or after a test and &&.
  bool is_conditional = false;
  bool is_in_subshell = false;
  // The operator after it, or after the block that it ends: ";", "&", "|", "&&" or "||".
  std::string ending;

  [[nodiscard]] bool has_word(std::string_view word) const { return contains(words, word, &ShellWord::text); }
  [[nodiscard]] std::string_view name() const { return words.empty() ? std::string_view() : words.front().text; }
};

struct ShellScript : ShellRemarks {
  std::vector<ShellCommand> commands;
  // The text without its comments. The first line and the directives stay.
  std::string code;
};

ShellScript parse_shell(std::string_view text);

}  // namespace gpuready
