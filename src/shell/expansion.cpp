// From a word as it was typed to the words that a command gets.
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "shell/evaluator.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_fields = 4096;
constexpr std::size_t longest_edited_bytes = 1024;
constexpr std::string_view blanks = " \t\n";

// Braces, as in {a,b} and {1..3}, and file names.
bool makes_other_words(std::string_view text) {
  const auto braced = before(after(text, "{"), "}");
  return text.find_first_of("*?") != std::string_view::npos || (after(text, "[").contains(']')) ||
         (after(text, "{").contains('}') && (braced.contains(',') || braced.contains("..")));
}

// The shortest or the longest start or end that matches is taken off.
std::string trimmed_by(const std::string& text, const std::string& pattern, bool from_start, bool takes_longest) {
  for (std::size_t step = 0; step <= text.size(); ++step) {
    const auto length = takes_longest ? text.size() - step : step;
    const auto cut = from_start ? length : text.size() - length;
    if (matches(pattern, from_start ? text.substr(0, cut) : text.substr(cut)))
      return from_start ? text.substr(cut) : text.substr(0, cut);
  }
  return text;
}

std::string replaced_in(std::string text, const std::string& old_text, const std::string& new_text, bool everywhere) {
  for (auto place = text.find(old_text); place != std::string::npos;
       place = everywhere ? text.find(old_text, place + new_text.size()) : std::string::npos)
    text.replace(place, old_text.size(), new_text);
  return text;
}

}  // namespace

ShellVariable Evaluator::look_up(const Parameter& parameter) {
  const auto& name = parameter.name;
  const auto one = [](std::string text) { return ShellVariable{.items = {std::move(text)}}; };
  const auto& arguments = state_.arguments;
  if (name == "?") return one(state_.status == Exit::success ? "0" : unknown_text);
  if (name == "#") return one(arguments.has_known_shape ? std::to_string(arguments.items.size()) : unknown_text);
  // Enough to tell that the shell is not interactive.
  if (name == "-") return one("hB" + state_.options);
  if (name == "@" || name == "*") return arguments;
  const auto position = parse_number<std::size_t>(name);
  if (position == 0 || name == "$" || name == "!") return one(unknown_text);
  const auto found = state_.variables.find(name);
  if (!position && found == state_.variables.end())
    return host_->absence_of(name) == Absent::unset ? ShellVariable{} : ShellVariable::unknown();

  auto whole = position ? arguments : found->second;
  if (parameter.index == "@" || parameter.index == "*") return whole;
  const auto index = position          ? std::optional(*position - 1)
                     : parameter.index ? parse_number<std::size_t>(text_of(*parameter.index))
                                       : 0U;
  if (!index || whole.is_opaque) return ShellVariable::unknown();
  if (!whole.has_known_shape)
    return !position && index == 0 && whole.items.size() == 1 ? whole : ShellVariable::unknown();
  return *index < whole.items.size() ? one(whole.items[*index]) : ShellVariable{};
}

std::string Evaluator::edited(const Parameter& parameter, const std::string& text) {
  const auto& operation = parameter.operation;
  const bool replaces = operation.starts_with('/');
  const auto pattern = pattern_of(replaces ? before(parameter.operand, "/") : parameter.operand);
  if (!is_known(text) || !is_known(pattern) || text.size() > longest_edited_bytes || pattern.contains('('))
    return unknown_text;
  if (operation == ":") {
    const auto start = parse_number<std::size_t>(before(pattern, ":"));
    const auto length = pattern.contains(':') ? parse_number<std::size_t>(after(pattern, ":")) : text.size();
    return start && length ? text.substr(std::min(*start, text.size()), *length) : unknown_text;
  }
  if (!replaces) return trimmed_by(text, pattern, operation.starts_with('#'), operation.size() == 2);
  const auto replacement = text_of(after(parameter.operand, "/"));
  const bool is_plain = !pattern.empty() && pattern.find_first_of("*?[#%\\") == std::string::npos &&
                        !replacement.contains('&') && replacement.size() < longest_edited_bytes &&
                        before(parameter.operand, "/").find_first_of("\"'{") == std::string_view::npos;
  return is_plain ? replaced_in(text, pattern, replacement, operation == "//") : unknown_text;
}

// ${NAME:-WORD} and its like. `plain` is what $NAME would give.
Evaluator::Pieces Evaluator::expand_default(const Parameter& parameter, const ShellVariable& value, Pieces plain,
                                            bool is_quoted) {
  const auto& name = parameter.name;
  const bool counts_empty = parameter.operation.starts_with(':');
  const char operation = parameter.operation.back();
  // Nobody knows what arguments a job will be given, so they are taken to be absent as well.
  const bool was_not_given = is_digit(name.front()) ? state_.arguments == ShellVariable::unknown() && callees_ == 0
                                                    : !state_.variables.contains(name);
  std::optional<bool> is_absent;
  if (was_not_given && host_->absence_of(name) == Absent::likely_unset) {
    is_absent = true;
  } else if (value.has_known_shape) {
    is_absent = value.items.empty() ? true : counts_empty ? is_empty_text(join(value.items, " ")) : false;
  }
  if (operation == '?' || (is_absent == false && operation != '+')) return plain;
  if (is_absent == true && operation == '+') return {{.is_quoted = is_quoted}};

  Pieces other{{.text = unknown_text, .is_quoted = is_quoted, .is_expansion = true}};
  // Its own substitutions may or may not be made.
  choose(
      is_absent ? std::optional(true) : std::nullopt,
      [&] {
        auto pieces = pieces_of(parameter.operand, is_quoted);
        for (auto& piece : pieces) piece.is_expansion = true;
        if (operation == '=') assign(name, {.items = {join(mapped(pieces, &Piece::text), "")}});
        if (is_absent) other = std::move(pieces);
      },
      [] {});
  if (operation == '=' && is_absent) return {{.text = value_of(name), .is_quoted = is_quoted, .is_expansion = true}};
  if (is_quoted) other.push_back({.is_quoted = true});
  return other;
}

Evaluator::Pieces Evaluator::expand_parameter(const Parameter& parameter, bool is_quoted) {
  auto value = look_up(parameter);
  const auto piece = [&](std::string text) {
    return Piece{.text = std::move(text), .is_quoted = is_quoted, .is_expansion = true};
  };
  const auto form = parameter.index.value_or(parameter.name);
  const bool is_list = form == "@" || form == "*";
  if (parameter.wants_length) {
    const auto text = join(value.items, "");
    const bool is_plain =
        is_known(text) && std::ranges::all_of(text, [](unsigned char letter) { return letter < 128; });
    return {piece(value.has_known_shape && (is_list || is_plain)
                      ? std::to_string(is_list ? value.items.size() : text.size())
                      : unknown_text)};
  }
  const bool has_default =
      !parameter.operation.empty() && std::string_view("-=+?").contains(parameter.operation.back());
  if (value == ShellVariable{} && !is_list && !has_default && state_.options.contains('u'))
    tell(EventKind::unset_read, parameter.name);
  if (!has_default && !parameter.operation.empty()) {
    if (is_list && parameter.operation == ":") value = ShellVariable::unknown();
    for (auto& item : value.items) item = edited(parameter, item);
  }

  Pieces pieces;
  if (form == "@" || (is_list && !is_quoted)) {
    for (const auto& item : value.items) {
      pieces.push_back(piece(item));
      pieces.back().starts_word = pieces.size() > 1;
      pieces.back().is_count_known = value.has_known_shape;
    }
  } else {
    const bool is_joined_plainly = value.has_known_shape && !state_.variables.contains("IFS");
    pieces.push_back(piece(!is_list || is_joined_plainly ? join(value.items, " ") : unknown_text));
  }
  return has_default ? expand_default(parameter, value, std::move(pieces), is_quoted) : pieces;
}

Evaluator::Pieces Evaluator::pieces_of(std::string_view raw, bool is_quoted) {
  constexpr int deepest_expansion = 400;
  Pieces pieces;
  if (!is_quoted && raw.starts_with('~')) {
    const auto user = before(raw, "/");
    pieces.push_back(
        {.text = user == "~" && !value_of("HOME").empty() ? value_of("HOME") : unknown_text, .is_quoted = true});
    raw.remove_prefix(user == "~" ? 1 : 0);
  }
  depth_ += 10;
  for (auto& [kind, text, is_part_quoted] : parts_of(raw, is_quoted)) {
    const auto parameter =
        kind == PartKind::parameter && depth_ < deepest_expansion ? read_parameter(text) : std::nullopt;
    if (kind == PartKind::arithmetic) forget_names_in(text);
    if (parameter && pieces.size() < most_fields) {
      append(pieces, expand_parameter(*parameter, is_part_quoted));
    } else if (kind == PartKind::text) {
      pieces.push_back({.text = std::move(text), .is_quoted = is_part_quoted});
    } else {
      pieces.push_back({.text = kind == PartKind::command ? output_of(text) : unknown_text,
                        .is_quoted = is_part_quoted,
                        .is_expansion = true});
    }
  }
  depth_ -= 10;
  return pieces;
}

std::string Evaluator::expand_text(std::string_view text) {
  return join(mapped(pieces_of(text, true), &Piece::text), "");
}

std::string Evaluator::text_of(std::string_view raw) {
  std::string text;
  for (const auto& piece : pieces_of(raw, false)) {
    if (!piece.is_count_known) return unknown_text;
    text.append(piece.starts_word ? " " : "").append(piece.text);
  }
  return text;
}

std::string Evaluator::pattern_of(std::string_view raw) {
  std::string pattern;
  for (const auto& piece : pieces_of(raw, false)) {
    if (piece.starts_word) pattern += ' ';
    for (const char letter : piece.text) {
      if (piece.is_quoted && std::string_view("*?[\\").contains(letter)) pattern += '\\';
      pattern += letter;
    }
  }
  return pattern;
}

Fields Evaluator::fields_of(std::span<const ShellWord> words) {
  Fields fields;
  // Whether the last field may still grow.
  bool is_open = false;
  const auto add = [&](std::string_view text) {
    if (!std::exchange(is_open, true)) fields.words.emplace_back();
    fields.words.back() += text;
  };
  const bool splits_plainly = !state_.variables.contains("IFS") || state_.variables.at("IFS").items.empty();
  for (const auto& word : words) {
    for (auto& piece : pieces_of(word.raw, false)) {
      is_open = is_open && !piece.starts_word;
      const bool is_element = word.raw.contains("]=") && &word == words.data();
      const bool makes_words =
          !piece.is_quoted && !is_element &&
          (makes_other_words(piece.text) || (piece.is_expansion && !splits_plainly && !piece.text.empty()));
      if (makes_words)
        piece.text =
            piece.is_expansion ? unknown_text : piece.text.substr(0, piece.text.find_first_of("*?[{")) + unknown_text;
      if (makes_words || !piece.is_count_known || (!piece.is_quoted && !is_known(piece.text)))
        fields.is_count_known = false;
      if (piece.is_quoted || (!piece.is_expansion && !piece.text.empty())) {
        add(piece.text);
        continue;
      }
      for (const char letter : piece.text) blanks.contains(letter) ? void(is_open = false) : add({&letter, 1});
    }
    is_open = false;
    if (fields.words.size() > most_fields) return {{fields.words.front(), unknown_text}, false};
  }
  return fields;
}

// Only a `for` has file names looked up, and only in the last part of a path.
void Evaluator::add_matches(const std::string& word, Fields& fields) {
  const auto name = name_of(word);
  const bool is_pattern =
      name.contains('*') && name.find_first_of("$`\"'{") == std::string_view::npos && word.contains('/');
  const auto typed = is_pattern ? text_of(parent_of(word)) : "";
  const auto folder =
      is_pattern && !makes_other_words(typed) && !typed.contains(' ') ? host_->locate(*this, typed) : std::nullopt;
  auto paths = folder && host_->stays_absent(path_in(*folder, name)) ? host_->files().glob(*folder, std::string(name))
                                                                     : Strings{};
  std::erase_if(paths, [](const std::string& path) { return name_of(path).starts_with('.'); });
  for (const auto& path : paths) fields.words.push_back(path_in(typed, name_of(path)));
  if (!paths.empty()) return;
  const ShellWord plain{word, word};
  const auto own = fields_of({&plain, 1});
  append(fields.words, own.words);
  fields.is_count_known = fields.is_count_known && own.is_count_known;
}

}  // namespace gpuready
