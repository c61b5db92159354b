#include "base/lists.hpp"
#include "shell/lexer.hpp"

namespace gpuready {
namespace {

constexpr int deepest_block = 64;

class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text) {}

  ShellTree parse() {
    auto root = parse_list();
    // A closing word that closes nothing.
    while (!lexer_.rest().empty()) {
      if (!take_any("then elif else fi do done esac }")) lexer_.take();
      append(root.children, parse_list().children);
    }
    return {std::move(root), std::move(lexer_.remarks)};
  }

 private:
  bool take_keyword(std::string_view word) {
    lexer_.skip_blanks();
    return lexer_.next_word() == word && lexer_.take(word);
  }

  bool take_any(std::string_view keywords) {
    return std::ranges::any_of(words(keywords), [&](std::string_view word) { return take_keyword(word); });
  }

  [[nodiscard]] bool is_at_end_of_list() const {
    const auto rest = lexer_.rest();
    return rest.empty() || rest.starts_with(')') || rest.starts_with(";;") || rest.starts_with(";&") ||
           is_among(lexer_.next_word(), "then elif else fi do done esac }");
  }

  ShellNode parse_list() {
    ShellNode list{.line = lexer_.line()};
    for (lexer_.skip_blanks(true); !is_at_end_of_list(); lexer_.skip_blanks(true)) {
      const bool is_chained = !list.children.empty() && list.children.back().ending.size() == 2;
      auto& command = list.children.emplace_back(parse_pipeline());
      lexer_.skip_blanks();
      for (const auto* ending : {"&&", "||", "&", ";"}) {
        if (is_at_end_of_list() || !lexer_.take(ending)) continue;
        command.ending = ending;
        break;
      }
      if (depth_ == 0 && !is_chained && command.ending != "&" && is_among(command.name(), "exit return")) {
        lexer_.remarks.last_line = command.line;
        lexer_.stop();
      }
    }
    return list;
  }

  ShellNode parse_pipeline() {
    bool is_negated = false;
    while (take_keyword("!")) is_negated = !is_negated;
    ShellNode pipeline{.kind = NodeKind::pipeline, .line = lexer_.line()};
    pipeline.children.push_back(parse_command());
    while (!lexer_.rest().starts_with("||") && (lexer_.take("|&") || lexer_.take("|"))) {
      lexer_.skip_blanks(true);
      pipeline.children.push_back(parse_command());
    }
    auto whole = pipeline.children.size() == 1 ? std::move(pipeline.children.front()) : std::move(pipeline);
    whole.is_negated = is_negated;
    return whole;
  }

  ShellNode parse_command() {
    lexer_.skip_blanks();
    const int line = lexer_.line();
    if (++depth_ > deepest_block) {
      lexer_.note_unclosed(line);
      lexer_.stop();
    }
    // Before a simple command it stays, as a launcher.
    const auto timed = lexer_.next_word() == "time" ? trim(lexer_.rest().substr(4, 16)) : "";
    if (timed.starts_with('(') || is_among(before(timed, " "), "{ for while if")) take_keyword("time");
    auto block = parse_block();
    auto command = block ? std::move(*block) : parse_simple();
    command.line = line;
    for (lexer_.skip_blanks(); lexer_.take_redirection(command);) lexer_.skip_blanks();
    --depth_;
    return command;
  }

  std::optional<ShellNode> parse_block() {
    if (take_keyword("if")) return parse_branch();
    if (take_keyword("while"))
      return ShellNode{.kind = NodeKind::while_loop, .children = in_order(&Parser::parse_list, &Parser::parse_body)};
    if (take_keyword("until"))
      return ShellNode{.kind = NodeKind::until_loop, .children = in_order(&Parser::parse_list, &Parser::parse_body)};
    if (take_keyword("for")) return parse_for();
    if (take_keyword("select")) return parse_for(true);
    if (take_keyword("case")) return parse_selection();
    if (take_keyword("[[")) return parse_test();
    if (take_keyword("function")) {
      lexer_.skip_blanks();
      return parse_function(lexer_.take_word());
    }
    if (lexer_.rest().starts_with("((")) return parse_arithmetic();
    const bool is_subshell = lexer_.take("(");
    if (!is_subshell && !take_keyword("{")) return std::nullopt;
    auto group = parse_list();
    if (is_subshell) group.kind = NodeKind::subshell;
    static_cast<void>(is_subshell ? lexer_.take(")") : take_keyword("}"));
    return group;
  }

  // A braced list would copy each node, and so the whole tree at each of its levels.
  template <class... Parts>
  std::vector<ShellNode> in_order(Parts... parts) {
    std::vector<ShellNode> nodes;
    (nodes.push_back((this->*parts)()), ...);
    return nodes;
  }

  ShellNode parse_simple() {
    ShellNode command{.kind = NodeKind::simple};
    for (lexer_.skip_blanks(); !lexer_.rest().empty(); lexer_.skip_blanks()) {
      if (lexer_.take_redirection(command)) continue;
      if (std::string_view(";&|)\n").contains(lexer_.rest().front())) break;
      if (lexer_.rest().starts_with('(')) {
        if (command.words.size() == 1 && trim(lexer_.rest().substr(1, 16)).starts_with(')'))
          return parse_function(command.words[0]);
        // The shell would stop at it. Its own syntax check says so.
        lexer_.take();
        lexer_.skip_to(')');
        continue;
      }
      auto word = lexer_.take_word();
      (command.words.empty() && is_assignment(word.raw) ? command.assignments : command.words)
          .push_back(std::move(word));
    }
    return command;
  }

  ShellNode parse_function(ShellWord name) {
    lexer_.skip_blanks();
    if (lexer_.rest().starts_with('(') && trim(lexer_.rest().substr(1, 16)).starts_with(')')) {
      lexer_.take();
      lexer_.skip_to(')');
    }
    lexer_.skip_blanks(true);
    return {.kind = NodeKind::function, .words = {std::move(name)}, .children = in_order(&Parser::parse_command)};
  }

  ShellNode parse_branch() {
    ShellNode branch{.kind = NodeKind::branch};
    for (bool has_more = true; has_more; has_more = take_keyword("elif")) {
      branch.children.push_back(parse_list());
      take_keyword("then");
      branch.children.push_back(parse_list());
    }
    if (take_keyword("else")) branch.children.push_back(parse_list());
    take_keyword("fi");
    return branch;
  }

  ShellNode parse_body() {
    lexer_.skip_blanks();
    lexer_.take(";");
    lexer_.skip_blanks(true);
    if (!take_keyword("do")) return parse_command();
    auto body = parse_list();
    take_keyword("done");
    return body;
  }

  // False if there is none before the next operator.
  bool add_word(std::vector<ShellWord>& list) {
    lexer_.skip_blanks();
    auto word = lexer_.take_word();
    if (word.raw.empty()) return false;
    list.push_back(std::move(word));
    return true;
  }

  ShellNode parse_for(bool asks_the_user = false) {
    lexer_.skip_blanks();
    if (lexer_.rest().starts_with("(("))
      return {.kind = NodeKind::while_loop, .children = in_order(&Parser::parse_arithmetic, &Parser::parse_body)};
    ShellNode loop{.kind = NodeKind::for_loop, .words = {lexer_.take_word()}};
    lexer_.skip_blanks(true);
    if (take_keyword("in")) {
      while (add_word(loop.words)) continue;
    } else {
      loop.words.push_back({"\"$@\"", "$@"});
    }
    if (asks_the_user) loop.words.push_back({"$REPLY", "$REPLY"});
    loop.children.push_back(parse_body());
    return loop;
  }

  ShellNode parse_selection() {
    ShellNode selection{.kind = NodeKind::selection};
    if (!add_word(selection.words)) selection.words.emplace_back();
    lexer_.skip_blanks(true);
    take_keyword("in");
    for (lexer_.skip_blanks(true); !take_keyword("esac"); lexer_.skip_blanks(true)) {
      lexer_.take("(");
      std::vector<ShellWord> patterns;
      while (add_word(patterns) && (lexer_.skip_blanks(), lexer_.take("|"))) continue;
      if (!lexer_.take(")")) break;
      auto& choice = selection.children.emplace_back(parse_list());
      choice.words = std::move(patterns);
      choice.ending = lexer_.take(";;&") ? ";;&" : lexer_.take(";&") ? ";&" : ";;";
      lexer_.take(";;");
    }
    return selection;
  }

  // Between [[ and ]], the shell's operators are the test's own.
  ShellNode parse_test() {
    ShellNode test{.kind = NodeKind::test};
    const int opened = lexer_.line();
    for (lexer_.skip_blanks(true); !take_keyword("]]"); lexer_.skip_blanks(true)) {
      if (lexer_.rest().empty()) {
        lexer_.note_unclosed(opened);
        break;
      }
      if (add_word(test.words)) continue;
      const auto sign = lexer_.take("&&") ? "&&" : lexer_.take("||") ? "||" : std::string(1, lexer_.take());
      test.words.push_back({sign, sign});
    }
    return test;
  }

  ShellNode parse_arithmetic() {
    const auto start = lexer_.rest();
    const int line = lexer_.line();
    lexer_.take();
    lexer_.skip_to(')');
    const std::string text(start.substr(0, start.size() - lexer_.rest().size()));
    return {.kind = NodeKind::arithmetic, .line = line, .words = {{text, text}}};
  }

  Lexer lexer_;
  int depth_ = 0;
};

}  // namespace

ShellTree parse_tree(std::string_view text) { return Parser(text).parse(); }

}  // namespace gpuready
