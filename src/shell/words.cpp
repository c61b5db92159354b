#include "shell/words.hpp"

#include "shell/lexer.hpp"

namespace gpuready {
namespace {

constexpr std::string_view special_parameters = "@*#?-$!0123456789";

// Up to the closing character, which is taken too.
std::string take_inside(Lexer& lexer, char closer) {
  const auto start = lexer.rest();
  lexer.skip_to(closer);
  const auto taken = start.substr(0, start.size() - lexer.rest().size());
  return std::string(taken.substr(0, taken.size() - (taken.ends_with(closer) ? 1 : 0)));
}

std::size_t name_length(std::string_view text) {
  if (text.empty()) return 0;
  return special_parameters.contains(text.front()) ? 1 : std::min(text.find_first_not_of(name_letters), text.size());
}

std::optional<WordPart> take_expansion(Lexer& lexer, bool is_quoted) {
  const auto part = [&](PartKind kind, std::string text) { return WordPart{kind, std::move(text), is_quoted}; };
  if (lexer.take("${")) return part(PartKind::parameter, take_inside(lexer, '}'));
  if (lexer.take("$(")) {
    auto text = take_inside(lexer, ')');
    const auto kind = text.starts_with('(') && text.ends_with(')') ? PartKind::arithmetic : PartKind::command;
    return part(kind, std::move(text));
  }
  if (lexer.take("`")) {
    auto text = take_inside(lexer, '`');
    const auto kind = text.contains('\\') ? PartKind::opaque : PartKind::command;
    return part(kind, std::move(text));
  }
  if (!is_quoted && (lexer.take("<(") || lexer.take(">("))) return part(PartKind::opaque, take_inside(lexer, ')'));
  if (!lexer.rest().starts_with('$')) return std::nullopt;
  const std::string name(lexer.rest().substr(1, name_length(lexer.rest().substr(1))));
  if (!name.empty() && lexer.take("$" + name)) return part(PartKind::parameter, name);
  if (is_quoted || !lexer.rest().starts_with("$'")) return std::nullopt;
  const auto word = before(lexer.rest().substr(2), "'");
  lexer.take(formatted("$'{}", word));
  lexer.take();
  return WordPart{word.contains('\\') ? PartKind::opaque : PartKind::text, std::string(word), true};
}

}  // namespace

std::vector<WordPart> parts_of(std::string_view raw, bool is_quoted) {
  std::vector<WordPart> parts;
  const auto add_text = [&](std::string_view text, bool is_plain) {
    if (parts.empty() || parts.back().kind != PartKind::text || parts.back().is_quoted != is_plain)
      parts.push_back({.is_quoted = is_plain});
    parts.back().text += text;
  };
  bool is_in_quotes = false;
  for (Lexer lexer(raw); !lexer.rest().empty();) {
    const bool is_protected = is_quoted || is_in_quotes;
    if (lexer.take("\\\n")) continue;
    if (auto part = take_expansion(lexer, is_protected)) {
      parts.push_back(std::move(*part));
    } else if (!is_protected && lexer.take("'")) {
      add_text(take_inside(lexer, '\''), true);
    } else if (lexer.take("\"")) {
      is_in_quotes = !is_in_quotes;
      // "" is a word, where "$@" may be none.
      if (is_in_quotes && lexer.rest().starts_with('"')) add_text("", true);
    } else {
      const bool is_escaped = lexer.rest().size() > 1 && lexer.rest().front() == '\\' &&
                              (!is_protected || std::string_view("$`\"\\").contains(lexer.rest()[1]));
      if (is_escaped) lexer.take();
      add_text(std::string(1, lexer.take()), is_protected || is_escaped);
    }
  }
  return parts;
}

std::optional<Parameter> read_parameter(std::string_view text) {
  Parameter parameter{.wants_length = text.size() > 1 && text.starts_with('#')};
  if (parameter.wants_length) text.remove_prefix(1);
  const auto digits = std::min(text.find_first_not_of("0123456789"), text.size());
  parameter.name = text.substr(0, digits > 0 ? digits : name_length(text));
  text.remove_prefix(parameter.name.size());
  if (text.starts_with('[') && text.contains(']')) {
    parameter.index = before(text.substr(1), "]");
    text = after(text, "]");
  }
  for (const auto operation : words(":- := :+ :? - = + ? ## # %% % // / :")) {
    if (!text.starts_with(operation)) continue;
    parameter.operation = operation;
    parameter.operand = text.substr(operation.size());
    text = {};
  }
  if (parameter.name.empty() || !text.empty() || (parameter.wants_length && !parameter.operation.empty()))
    return std::nullopt;
  return parameter;
}

}  // namespace gpuready
