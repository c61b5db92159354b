// Takes shell text apart into words and operators, from the front.
#pragma once

#include "shell/syntax.hpp"

namespace gpuready {

class Lexer {
 public:
  explicit Lexer(std::string_view text) : whole_(text), rest_(text) {}

  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] int line() const { return line_; }
  // The next word, if it is plain enough to be a keyword.
  [[nodiscard]] std::string_view next_word() const;

  // A NUL at the end.
  char take();
  bool take(std::string_view expected);
  // Spaces, and a comment. With `and_lines`, line ends too, and the here-documents that follow them.
  void skip_blanks(bool and_lines = false);
  // Past the closing character, over whatever nests inside.
  void skip_to(char closer, int depth = 0);
  ShellWord take_word();
  // Adds it to the command. False if there is none here.
  bool take_redirection(ShellNode& command);
  // The rest is not read.
  void stop() { rest_ = {}; }
  void note_unclosed(int line);

  ShellRemarks remarks;

 private:
  struct HereDocument {
    std::string marker;
    bool drops_tabs;
  };

  void skip_document(const HereDocument& document);
  bool take_expansion(std::string& text);
  void take_quoted(std::string& text, char quote, bool has_escapes);

  std::string_view whole_;
  std::string_view rest_;
  int line_ = 1;
  std::vector<HereDocument> documents_;
};

}  // namespace gpuready
