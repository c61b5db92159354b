#include "script/shell.hpp"

#include <array>
#include <utility>

#include "base/lists.hpp"
#include "base/paths.hpp"

namespace gpuready {
namespace {

constexpr std::string_view name_letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  ShellScript parse() {
    while (!rest_.empty()) step();
    end_command(";");
    return std::move(script_);
  }

 private:
  enum class Kind : std::uint8_t { branch, selection, group, function };

  struct Block {
    Kind kind;
    bool is_subshell;
    std::size_t first_command;
  };

  struct HereDocument {
    std::string marker;
    bool drops_tabs;
  };

  char take() {
    const char letter = rest_.empty() ? '\0' : rest_.front();
    rest_.remove_prefix(rest_.empty() ? 0 : 1);
    line_ += letter == '\n' ? 1 : 0;
    return letter;
  }

  bool take(std::string_view expected) {
    if (!rest_.starts_with(expected)) return false;
    for (std::size_t count = 0; count < expected.size(); ++count) take();
    return true;
  }

  void note_unclosed(int line) { script_.unclosed_line = script_.unclosed_line == 0 ? line : script_.unclosed_line; }

  void step() {
    if (take(" ") || take("\t") || take("\r") || take("\\\n")) return;
    if (take("\n")) return end_line();
    if (rest_.starts_with('#')) {
      if (last_word_line_ != line_) script_.comment_lines.push_back(line_);
      return rest_.remove_prefix(before(rest_, "\n").size());
    }
    last_word_line_ = line_;
    if (take_redirection()) return;
    for (const auto* ending : {"&&", "||", "|&", "|", "&", ";"}) {
      if (take(ending)) return end_command(ending == std::string_view("|&") ? "|" : ending);
    }
    if (rest_.starts_with("((")) return take_arithmetic();
    if (take("(")) return open_parenthesis();
    if (take(")")) return close_parenthesis();
    add_word(line_);
  }

  void take_arithmetic() {
    if (command_.words.empty()) command_.line = line_;
    command_.words.push_back({"((", "(("});
    take();
    skip_to(')', 0);
  }

  // Between [[ and ]], the shell's operators are the test's own.
  void skip_test() {
    const int opened = line_;
    while (!rest_.empty()) {
      if (take("]]")) return;
      std::string_view(" \t\r\n;&|()<>").contains(rest_.front()) ? void(take()) : void(take_word());
    }
    note_unclosed(opened);
  }

  void end_line() {
    end_command(";");
    for (const auto& document : std::exchange(documents_, {})) skip_document(document);
  }

  void skip_document(const HereDocument& document) {
    int nearly = 0;
    while (!rest_.empty()) {
      auto line = before(rest_, "\n");
      rest_.remove_prefix(line.size());
      if (nearly == 0 && trim(line) == document.marker) nearly = line_;
      take();
      while (document.drops_tabs && line.starts_with('\t')) line.remove_prefix(1);
      if (before(line, "\r") == document.marker) return;
    }
    script_.marker_line = std::max(script_.marker_line, nearly);
  }

  bool take_redirection() {
    const auto digits = is_digit(rest_.front()) ? 1U : 0U;
    const auto rest = rest_.substr(digits);
    if (slot_length(rest) > 0 || rest.starts_with("<(") || rest.starts_with(">(")) return false;
    for (const std::string_view sign : {"<<<", "<<-", "<<", "&>>", "&>", ">>", ">&", "<&", ">|", ">", "<"}) {
      if (!rest.starts_with(sign)) continue;
      rest_.remove_prefix(digits + sign.size());
      while (rest_.starts_with(' ') || rest_.starts_with('\t')) take();
      auto target = take_word();
      if (sign == "<<" || sign == "<<-") documents_.push_back({target.text, sign == "<<-"});
      if (sign.contains('>') && sign != ">&") outputs_.push_back(std::move(target));
      return true;
    }
    return false;
  }

  // Past the closing character, over whatever nests inside.
  void skip_to(char closer, int depth) {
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
  bool take_expansion(std::string& text) {
    const auto start = rest_;
    const char closer = take("$(") ? ')' : take("${") ? '}' : take("`") ? '`' : '\0';
    if (closer != '\0') skip_to(closer, 0);
    text += start.substr(0, start.size() - rest_.size());
    return closer != '\0';
  }

  static char plain(char letter) { return letter == '$' ? plain_dollar : letter == '`' ? plain_backtick : letter; }

  void take_quoted(std::string& text, char quote, bool has_escapes) {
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

  ShellWord take_word() {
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
      } else if (std::string_view(" \t\r\n;&|()<>").contains(rest_.front())) {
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

  bool take_keyword(std::string_view word) {
    if (contains(std::array{"if", "while", "until", "for", "select"}, word)) {
      open_block(Kind::branch);
      return word != "for" && word != "select";
    }
    if (word == "case") open_block(Kind::selection);
    if (word == "{") open_group(false);
    if (word == "fi" || word == "done" || word == "esac" || word == "}") close_block();
    return contains(std::array{"then", "else", "elif", "do", "!", "{", "}", "fi", "done", "esac"}, word);
  }

  void open_block(Kind kind, bool has_parentheses = false) {
    blocks_.push_back({kind, std::exchange(is_piped_, false) || has_parentheses, script_.commands.size()});
  }

  void open_group(bool has_parentheses) {
    open_block(std::exchange(awaits_body_, false) ? Kind::function
               : is_alternative_                  ? Kind::branch
                                                  : Kind::group,
               has_parentheses);
  }

  [[nodiscard]] bool in_selection() const { return !blocks_.empty() && blocks_.back().kind == Kind::selection; }

  void close_block() {
    if (blocks_.empty()) return;
    if (blocks_.back().kind == Kind::function) function_.clear();
    closed_start_ = blocks_.back().first_command;
    if (blocks_.back().is_subshell) make_subshell();
    blocks_.pop_back();
  }

  // Of the block that has just closed.
  void make_subshell() {
    const auto first = std::exchange(closed_start_, std::string::npos);
    if (first >= script_.commands.size()) return;
    ++script_.commands[first].opens;
    ++script_.commands.back().closes;
  }

  void add_word(int line) {
    auto word = take_word();
    const bool is_first = command_.words.empty();
    if (word.raw == "{" && command_.words.size() == 2 && command_.name() == "function") begin_function();
    if (command_.words.empty() && command_.assignments.empty()) {
      const bool is_pattern = in_selection() && rest_.find_first_of(")|") == 0;
      if (blocks_.size() < 256 && !is_pattern && take_keyword(word.raw)) return;
      command_.line = line;
    }
    if (is_first && word.raw == "[[") skip_test();
    (is_first && is_assignment(word.raw) ? command_.assignments : command_.words).push_back(std::move(word));
  }

  void begin_function() {
    function_ = command_.words.back().text;
    awaits_body_ = true;
    command_ = {};
  }

  void open_parenthesis() {
    if (!command_.words.empty() && (take(")") || take(" )"))) return begin_function();
    if (command_.name() == "time") command_ = {};
    if (blocks_.size() < 256) open_group(true);
  }

  void close_parenthesis() {
    // Then it ends a pattern.
    if (in_selection()) {
      command_ = {};
      return;
    }
    end_command(";");
    close_block();
  }

  void end_command(std::string_view ending) {
    auto command = std::exchange(command_, {});
    const bool is_empty = command.words.empty() && command.assignments.empty();
    // What follows a block applies to all of it.
    if (is_empty && ending != ";" && !script_.commands.empty()) script_.commands.back().ending = ending;
    if (is_empty && (ending == "|" || ending == "&")) make_subshell();
    if (is_empty && !script_.commands.empty()) append(script_.commands.back().outputs, std::exchange(outputs_, {}));
    if (is_empty && ending == ";") return;
    closed_start_ = std::string::npos;

    const bool leaves = is_among(command.name(), "exit return");
    command.function = function_;
    // No script is written to end whenever its work succeeds, so the && before an exit follows a test.
    command.is_conditional = is_alternative_ || (leaves && is_chained_) ||
                             contains(blocks_, Kind::branch, &Block::kind) ||
                             contains(blocks_, Kind::selection, &Block::kind);
    command.is_piped = is_piped_ || ending == "|";
    command.ending = ending;
    command.outputs = std::exchange(outputs_, {});
    is_piped_ = ending == "|";
    is_chained_ = ending == "&&";
    const bool is_test = is_among(command.name(), "[ [[ (( test command which type hash grep");
    is_alternative_ = ending == "||" || (is_chained_ && (is_test || is_alternative_));
    if (leaves && blocks_.empty() && !command.is_conditional && !command.is_piped) {
      script_.last_line = command.line;
      rest_ = {};
    }
    const bool is_heading = is_among(command.name(), "for case select") || (in_selection() && is_piped_);
    if (!is_empty && !is_heading) script_.commands.push_back(std::move(command));
  }

  std::string_view rest_;
  int line_ = 1;
  int last_word_line_ = 0;
  ShellScript script_;
  ShellCommand command_;
  std::vector<Block> blocks_;
  // The first command of the block that closed last.
  std::size_t closed_start_ = std::string::npos;
  std::vector<HereDocument> documents_;
  std::vector<ShellWord> outputs_;
  std::string function_;
  bool awaits_body_ = false;
  bool is_piped_ = false;
  bool is_chained_ = false;
  bool is_alternative_ = false;
};

}  // namespace

bool is_assignment(std::string_view raw) {
  const auto end = raw.find_first_not_of(name_letters);
  return end > 0 && end != std::string_view::npos && (raw[end] == '=' || raw.substr(end).starts_with("+="));
}

ShellScript parse_shell(std::string_view text) { return Parser(text).parse(); }

std::string script_word(std::string_view text) {
  if (shell_word(text) == text) return std::string(text);
  // sbatch refuses a carriage return before a newline, even in quotes.
  const bool has_controls = std::ranges::any_of(text, [](unsigned char letter) { return letter < ' '; });
  if (!has_controls && text.find_first_of("$`\\'") == std::string_view::npos) return formatted("'{}'", text);
  std::string word = has_controls ? "$'" : "\"";
  for (const unsigned char letter : text) {
    if (std::string_view(has_controls ? "\\'" : "\\\"$`").contains(static_cast<char>(letter))) word += '\\';
    word += letter < ' ' ? formatted("\\{:03o}", letter) : std::string(1, static_cast<char>(letter));
  }
  return word + (has_controls ? "'" : "\"");
}

std::size_t slot_length(std::string_view text) {
  if (!text.starts_with('<')) return 0;
  const auto end = text.substr(0, 64).find_first_not_of(std::string(name_letters) + "-. @", 1);
  if (end == std::string_view::npos || end < 2 || text[end] != '>' || text[1] == ' ' || text[end - 1] == ' ') return 0;
  const auto rest = text.substr(end + 1);
  // "<in.txt> out.txt" is two redirections.
  const bool is_file = text.substr(0, end).contains('.') && !text.substr(0, end).contains('@') &&
                       trim(before(rest.substr(0, 64), "\n")).find_first_of(name_letters) == 0;
  const bool is_upper = text.substr(0, end).find_first_of(name_letters.substr(26, 26)) == std::string_view::npos;
  return is_file || rest.starts_with("/dev/") || (!is_upper && rest.find_first_of(name_letters) == 0) ? 0 : end + 1;
}

std::string interpreter_of(std::string_view script) {
  for (const auto word : words(after(before(script, "\n"), "#!"))) {
    if (name_of(word) != "env" && !word.starts_with('-')) return std::string(name_of(word));
  }
  return "bash";
}

bool is_bourne_shell(std::string_view interpreter) {
  return contains(std::array{"bash", "sh", "dash", "zsh", "ksh"}, interpreter);
}

}  // namespace gpuready
