// The shell's grammar, as a tree. Any text gives one: what cannot be understood is passed over.
#pragma once

#include "base/text.hpp"
#include "script/slots.hpp"

namespace gpuready {

struct ShellWord {
  // As it was typed.
  std::string raw;
  // Without its quotes. Expansions are left as they are.
  std::string text;
};

// In a word's text, these stand for characters that quoting has made plain.
inline constexpr char plain_dollar = '\x01';
inline constexpr char plain_backtick = '\x02';

enum class NodeKind : std::uint8_t {
  simple,
  // `words` are what stands between [[ and ]].
  test,
  // `words` has the whole of ((...)).
  arithmetic,
  // `children` run in turn, as their endings say.
  list,
  subshell,
  pipeline,
  // `children` are a condition and its body, for `if` and each `elif`, and then any `else`.
  branch,
  // `children` are the condition and the body.
  while_loop,
  until_loop,
  // `words` are the variable and its values, and `children` the body.
  for_loop,
  // `words` has what `case` looks at. Each child is a list, whose own words are its patterns.
  selection,
  // `words` has the name, and `children` the body.
  function,
};

struct ShellNode {
  NodeKind kind = NodeKind::list;
  int line = 0;
  // The NAME=VALUE words that come first.
  std::vector<ShellWord> assignments;
  std::vector<ShellWord> words;
  std::vector<ShellNode> children;
  // The files that it writes to.
  std::vector<ShellWord> outputs;
  bool redirects_output = false;
  bool is_negated = false;
  // The operator after it: ";", "&", "&&" or "||"; and for a child of a selection ";;", or ";&" if it goes on.
  std::string ending = ";";

  [[nodiscard]] std::string_view name() const {
    return kind != NodeKind::simple || words.empty() ? std::string_view() : words.front().text;
  }
};

struct ShellComment {
  int line = 0;
  std::size_t start = 0;
  std::size_t length = 0;
  bool is_alone = false;
};

// What is noticed beside the commands.
struct ShellRemarks {
  std::vector<ShellComment> comments;
  // Where a quote or bracket opens that is never closed, or 0.
  int unclosed_line = 0;
  // Where blanks keep a here-document's marker from ending it, or 0.
  int marker_line = 0;
  // Of the `exit` or `return` past which the shell does not read, or 0.
  int last_line = 0;
};

struct ShellTree {
  ShellNode root;
  ShellRemarks remarks;
};

ShellTree parse_tree(std::string_view text);

bool is_assignment(std::string_view raw);

// One word of a script, quoted so that it arrives intact and no linter takes it for a mistake.
std::string script_word(std::string_view text);

// The interpreter's name in the first line, behind env if need be.
std::string interpreter_of(std::string_view script);
bool is_bourne_shell(std::string_view interpreter);

// Whether a word such as -le switches that one-letter option on.
inline bool has_letter(std::string_view word, char letter) {
  return word.starts_with('-') && !word.starts_with("--") && word.contains(letter);
}

}  // namespace gpuready
