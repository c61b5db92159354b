#include "shell/lexer.hpp"

#include <utility>

namespace gpuready {
namespace {

constexpr std::string_view word_enders = " \t\r\n;&|()<>";

char plain(char letter) { return letter == '$' ? plain_dollar : letter == '`' ? plain_backtick : letter; }

}  // namespace

std::string_view Lexer::next_word() const {
  constexpr std::size_t longest_keyword = 16;
  const auto start = rest_.substr(0, longest_keyword);
  return start.substr(0, start.find_first_of(word_enders));
}

char Lexer::take() {
  const char letter = rest_.empty() ? '\0' : rest_.front();
  rest_.remove_prefix(rest_.empty() ? 0 : 1);
  line_ += letter == '\n' ? 1 : 0;
  return letter;
}

bool Lexer::take(std::string_view expected) {
  if (!rest_.starts_with(expected)) return false;
  for (std::size_t count = 0; count < expected.size(); ++count) take();
  return true;
}

void Lexer::note_unclosed(int line) {
  if (remarks.unclosed_line == 0) remarks.unclosed_line = line;
}

void Lexer::skip_blanks(bool and_lines) {
  for (;;) {
    if (rest_.starts_with('#')) {
      const auto start = whole_.size() - rest_.size();
      const auto earlier = whole_.substr(0, start).find_last_not_of(" \t\r");
      const auto length = before(rest_, "\n").size();
      remarks.comments.push_back({line_, start, length, earlier == std::string_view::npos || whole_[earlier] == '\n'});
      rest_.remove_prefix(length);
    } else if (and_lines && take("\n")) {
      for (const auto& document : std::exchange(documents_, {})) skip_document(document);
    } else if (!take(" ") && !take("\t") && !take("\r") && !take("\\\n")) {
      return;
    }
  }
}

void Lexer::skip_document(const HereDocument& document) {
  int nearly = 0;
  while (!rest_.empty()) {
    auto line = before(rest_, "\n");
    rest_.remove_prefix(line.size());
    if (nearly == 0 && trim(line) == document.marker) nearly = line_;
    take();
    while (document.drops_tabs && line.starts_with('\t')) line.remove_prefix(1);
    if (before(line, "\r") == document.marker) return;
  }
  remarks.marker_line = std::max(remarks.marker_line, nearly);
}

bool Lexer::take_redirection(ShellNode& command) {
  const auto number = rest_.substr(0, !rest_.empty() && is_digit(rest_.front()) ? 1 : 0);
  const auto rest = rest_.substr(number.size());
  if (slot_length(rest) > 0 || rest.starts_with("<(") || rest.starts_with(">(")) return false;
  for (const std::string_view sign : {"<<<", "<<-", "<<", "&>>", "&>", ">>", ">&", "<&", ">|", ">", "<"}) {
    if (!rest.starts_with(sign)) continue;
    rest_.remove_prefix(number.size() + sign.size());
    while (rest_.starts_with(' ') || rest_.starts_with('\t')) take();
    auto target = take_word();
    if (sign == "<<" || sign == "<<-") documents_.push_back({target.text, sign == "<<-"});
    if (sign.contains('>') && (number.empty() || number == "1")) command.redirects_output = true;
    if (sign.contains('>') && sign != ">&") command.outputs.push_back(std::move(target));
    return true;
  }
  return false;
}

void Lexer::skip_to(char closer, int depth) {
  const int opened = line_;
  for (char previous = ' '; !rest_.empty() && depth < 64;) {
    const char letter = take();
    if (letter == closer) return;
    const bool is_code = closer == ')';
    if (letter == '\\' && closer != '\'') take();
    if (closer == '\'' || closer == '`') continue;
    if (is_code && letter == '#' && std::string_view(" \t\n").contains(previous))
      rest_.remove_prefix(before(rest_, "\n").size());
    if (letter == '"' || (letter == '\'' && closer != '"')) skip_to(letter, depth + 1);
    if (letter == '(' && (is_code || previous == '$')) skip_to(')', depth + 1);
    if (letter == '{' && previous == '$') skip_to('}', depth + 1);
    previous = letter;
  }
  note_unclosed(opened);
}

// Copies a substitution as it stands.
bool Lexer::take_expansion(std::string& text) {
  const auto start = rest_;
  const char closer = take("$(") ? ')' : take("${") ? '}' : take("`") ? '`' : '\0';
  if (closer != '\0') skip_to(closer, 0);
  text += start.substr(0, start.size() - rest_.size());
  return closer != '\0';
}

void Lexer::take_quoted(std::string& text, char quote, bool has_escapes) {
  const int opened = line_;
  while (!rest_.empty()) {
    if (quote == '"' && take_expansion(text)) continue;
    const char letter = take();
    if (letter == quote) return;
    const bool escapes = has_escapes && letter == '\\' && rest_.find_first_of("$`\"'\\") == 0;
    text += escapes ? plain(take()) : quote == '"' ? letter : plain(letter);
  }
  note_unclosed(opened);
}

ShellWord Lexer::take_word() {
  const auto start = rest_;
  std::string text;
  while (!rest_.empty()) {
    if (const auto slot = slot_length(rest_); slot > 0) {
      text += rest_.substr(0, slot);
      rest_.remove_prefix(slot);
    } else if (take("<(") || take(">(") ||
               (text.find_last_of("=!@+*?") + 1 == text.size() && !text.empty() && take("("))) {
      skip_to(')', 0);
      text += "$(...)";
    } else if (word_enders.contains(rest_.front())) {
      break;
    } else if (const bool is_ansi = take("$'"); is_ansi || take("'")) {
      take_quoted(text, '\'', is_ansi);
    } else if (take("\"")) {
      take_quoted(text, '"', true);
    } else if (!take("\\\n") && !take_expansion(text)) {
      text += take("\\") ? plain(take()) : take();
    }
  }
  return {std::string(start.substr(0, start.size() - rest_.size())), std::move(text)};
}

}  // namespace gpuready
