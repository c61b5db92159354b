// The commands that change the shell itself.
#include "base/lists.hpp"
#include "shell/evaluator.hpp"
#include "shell/lexer.hpp"

namespace gpuready {
namespace {

constexpr std::size_t longest_value_bytes = 128U << 10U;
constexpr std::size_t most_elements = 4096;

Exit status_from(const std::string& word) {
  return !is_known(word) ? Exit::unknown : word == "0" ? Exit::success : Exit::failure;
}

std::string echoed(const Fields& fields) {
  Strings words(fields.words.begin() + 1, fields.words.end());
  const bool ends_line = words.empty() || words.front() != "-n";
  if (!ends_line) words.erase(words.begin());
  const bool may_be_option =
      !words.empty() && (words.front().starts_with('-') || !is_known(words.front().substr(0, 1)));
  return !fields.is_count_known || may_be_option ? unknown_text : join(words, " ") + (ends_line ? "\n" : "");
}

std::vector<ShellWord> words_of_array(std::string_view text) {
  std::vector<ShellWord> words;
  for (Lexer lexer(text); lexer.skip_blanks(true), !lexer.rest().empty();) {
    if (auto word = lexer.take_word(); !word.raw.empty()) {
      words.push_back(std::move(word));
    } else {
      lexer.take();
    }
  }
  return words;
}

}  // namespace

void Evaluator::print(std::string_view text) {
  if (!is_capturing_) return;
  state_.output += text;
  if (state_.output.size() > longest_value_bytes) state_.output = unknown_text;
}

std::string Evaluator::value_of(const std::string& name) const {
  const auto found = state_.variables.find(name);
  return found == state_.variables.end() || found->second.items.empty() ? "" : found->second.items.front();
}

void Evaluator::assign(const std::string& name, ShellVariable value) {
  auto& variable = state_.variables[name];
  const bool is_exported_now = value.is_temporary || state_.options.contains('a');
  value.is_exported = is_exported_now || variable.is_exported;
  value.may_be_unexported = !is_exported_now && variable.may_be_unexported;
  value.is_temporary = value.is_temporary || variable.is_temporary;
  value.is_opaque = variable.is_opaque;
  if (value.is_opaque || value.items.size() > most_elements || join(value.items, "").size() > longest_value_bytes) {
    value.items = {unknown_text};
    value.has_known_shape = false;
  }
  variable = std::move(value);
  tell(EventKind::assigned, name, value_of(name));
}

std::pair<std::string, ShellVariable> Evaluator::read_assignment(const ShellWord& word) {
  const std::string name(word.raw.substr(0, word.raw.find_first_not_of(name_letters)));
  const bool appends = word.raw[name.size()] == '+';
  auto raw = std::string(after(word.raw, "="));
  if (raw.starts_with('(') && raw.ends_with(')')) {
    const auto words = words_of_array(std::string_view(raw).substr(1, raw.size() - 2));
    const auto fields = fields_of(words);
    auto array = appends ? look_up({.name = name, .index = "@"}) : ShellVariable{};
    append(array.items, fields.words);
    const bool has_indices = std::ranges::any_of(words, [](const ShellWord& one) { return one.raw.starts_with('['); });
    array.has_known_shape = array.has_known_shape && fields.is_count_known;
    return {name, has_indices ? ShellVariable::unknown() : array};
  }
  // In a list of folders, each may start with a tilde.
  for (auto place = raw.find(":~/"); place != std::string::npos && raw.find_first_of("\"'") > place;
       place = raw.find(":~/"))
    raw.replace(place, 2, ":${HOME}");
  auto text = text_of(raw);
  if (appends) text.insert(0, text_of(formatted("${{{}-}}", name)));
  // It sets an array's first element.
  auto variable = state_.variables.contains(name) && state_.variables.at(name).items.size() > 1
                      ? state_.variables.at(name)
                      : ShellVariable{.items = {""}};
  variable.items.front() = std::move(text);
  return {name, variable};
}

void Evaluator::assign_word(const ShellWord& word) {
  auto [name, value] = read_assignment(word);
  assign(name, std::move(value));
}

// Arithmetic is not followed, and it may assign to any name that it has.
void Evaluator::forget_names_in(std::string_view arithmetic) {
  for (auto rest = arithmetic; !rest.empty();) {
    const auto name = rest.substr(0, std::max<std::size_t>(rest.find_first_not_of(name_letters), 1));
    const auto previous = trim(arithmetic.substr(0, arithmetic.size() - rest.size()));
    rest.remove_prefix(name.size());
    if (!name_letters.contains(name.front()) || is_digit(name.front())) continue;
    const auto next = trim(rest.substr(0, 16));
    const auto sign = next.substr(0, next.find_first_not_of("+-*/%&|^<>=!"));
    const bool is_changed = (sign.contains('=') && !is_among(sign, "== != <= >=")) || sign.starts_with("++") ||
                            sign.starts_with("--") || next.starts_with('[') || previous.ends_with("++") ||
                            previous.ends_with("--");
    if (is_changed) assign(std::string(name), ShellVariable::unknown());
  }
}

// Something has assigned to a name that is not known. That is taken to be none of those that the shell was given.
void Evaluator::forget_own_variables() {
  for (auto& [name, variable] : state_.variables) {
    if (!variable.is_exported && !is_among(name, "IFS BASH_SOURCE")) variable = ShellVariable::unknown();
  }
  tell(EventKind::unknown_eval, "declare");
}

void Evaluator::make_local(const std::string& name) {
  const auto found = state_.variables.find(name);
  auto outer = found == state_.variables.end() ? std::nullopt : std::optional(found->second);
  // One that was set for the call is taken over, with its value.
  const bool was_temporary = outer && std::exchange(outer->is_temporary, false);
  if (!state_.hidden.back().try_emplace(name, outer).second) return;
  auto& local = state_.variables[name];
  local = was_temporary ? ShellVariable::anything()
                        : ShellVariable{.is_exported = local.is_exported, .may_be_unexported = local.may_be_unexported};
}

void Evaluator::declare_one(const std::string& builtin, std::string_view options, const std::string& name) {
  if (!state_.hidden.empty() && !options.contains('g') && is_among(builtin, "local declare typeset")) make_local(name);
  const bool exports = builtin == "export" || options.contains('x');
  if (!exports && options.find_first_of("Ailun") == std::string_view::npos) return;
  if (!state_.variables.contains(name)) state_.variables[name] = look_up({.name = name, .index = "@"});
  auto& variable = state_.variables.at(name);
  if (exports) {
    variable.is_exported = !options.contains(builtin == "export" ? 'n' : '+');
    variable.may_be_unexported = variable.is_temporary = false;
  }
  if (builtin != "export" && options.find_first_of("Ailun") != std::string_view::npos) variable.is_opaque = true;
}

void Evaluator::declare(const ShellNode& node) {
  const auto& builtin = node.words.front().text;
  std::string options;
  Strings names;
  // Every value is expanded before any is assigned.
  std::vector<std::pair<std::string, ShellVariable>> values;
  for (const auto& word : std::span(node.words).subspan(1)) {
    if (is_assignment(word.raw)) {
      values.push_back(read_assignment(word));
      continue;
    }
    for (const auto& field : fields_of({&word, 1}).words) {
      const std::string name(before(field, "="));
      if (field.find_first_of("-+") == 0) {
        options += field;
      } else if (!is_known(name)) {
        forget_own_variables();
      } else if (field.contains('=')) {
        values.emplace_back(name, ShellVariable{.items = {std::string(after(field, "="))}});
      } else {
        names.push_back(name);
      }
    }
  }
  state_.status = Exit::success;
  // What is assigned to such a name goes to another.
  if (builtin != "export" && options.contains('n')) forget_own_variables();
  if (options.find_first_of("fFp") != std::string::npos) {
    for (const auto& name : builtin == "export" ? names : Strings{}) {
      if (state_.functions.contains(name)) {
        state_.functions.at(name).is_exported = true;
      } else {
        // One that the host plays, such as conda. This is how bash passes it on.
        state_.variables[formatted("BASH_FUNC_{}%%", name)] = {.items = {unknown_text}, .is_exported = true};
      }
    }
    state_.status = Exit::likely_success;
    return print(unknown_text);
  }
  for (const auto& name : names) declare_one(builtin, options, name);
  for (auto& [name, value] : values) {
    declare_one(builtin, options, name);
    assign(name, std::move(value));
  }
}

void Evaluator::set_options(const Fields& fields) {
  const std::map<std::string, char> named{{"nounset", 'u'}, {"allexport", 'a'}, {"errexit", 'e'}, {"pipefail", 'p'}};
  auto word = fields.words.begin() + 1;
  for (; word != fields.words.end() && word->find_first_of("-+") == 0 && *word != "--"; ++word) {
    const bool is_on = word->starts_with('-');
    auto letters = word->substr(1);
    if (letters.ends_with('o') && word + 1 != fields.words.end() && named.contains(*++word)) letters += named.at(*word);
    std::erase_if(state_.options, [&](char option) { return letters.contains(option); });
    if (is_on) state_.options += letters;
  }
  if (word == fields.words.end()) return;
  state_.arguments = {.items = {word + (*word == "--" ? 1 : 0), fields.words.end()},
                      .has_known_shape = fields.is_count_known};
}

bool Evaluator::run_control(const Fields& fields) {
  const auto& words = fields.words;
  const auto& name = words[0];
  if (name == "exit" || name == "return") {
    if (words.size() > 1) state_.status = status_from(words[1]);
    const bool ends_shell = name == "exit" || on_return_ == nullptr;
    const bool is_guard = ends_shell && is_sure() && choices_ > 0 && !is_in_substitution();
    if (is_guard) tell(EventKind::guard_exited);
    if (!is_guard || !host_->passes_guards()) escape_to(ends_shell ? on_exit_ : on_return_);
  } else if (name == "break" || name == "continue") {
    const auto levels = std::clamp<std::size_t>(words.size() > 1 ? parse_number<std::size_t>(words[1]).value_or(1) : 1,
                                                1, std::max<std::size_t>(loops_.size(), 1));
    state_.status = Exit::success;
    if (auto* loop = loops_.empty() ? nullptr : loops_[loops_.size() - levels])
      escape_to(name == "break" ? &loop->broken : &loop->continued);
  } else if (name == "exec") {
    if (words.size() == 1) return true;
    state_.status = host_->run(*this, words).status;
    print(unknown_text);
    escape_to(on_exit_);
  } else if (name == "eval") {
    const auto text = join({words.begin() + 1, words.end()}, " ");
    // An unknown part inside it is taken for an argument.
    const bool is_followed = is_known(text.substr(0, text.find_first_of(" =")));
    state_.status = is_followed ? Exit::success : Exit::unknown;
    const auto line = line_;
    ++callees_;
    is_followed ? run_text(text) : tell(EventKind::unknown_eval, name);
    --callees_;
    line_ = line;
  } else {
    return false;
  }
  return true;
}

bool Evaluator::run_setting(const Fields& fields) {
  const auto& name = fields.words[0];
  const auto arguments = std::span(fields.words).subspan(1);
  auto status = Exit::success;
  if (name == "set") {
    set_options(fields);
  } else if (name == "unset") {
    for (const auto& word : arguments) {
      if (contains(arguments, "-f")) {
        state_.functions.erase(word);
      } else if (word.contains('[')) {
        assign(std::string(before(word, "[")), ShellVariable::unknown());
      } else if (!word.starts_with('-')) {
        // What one command's value had hidden comes back.
        state_.variables[word] = state_.variables[word].is_temporary ? ShellVariable::anything() : ShellVariable{};
        tell(EventKind::assigned, word);
      }
    }
  } else if (name == "shift") {
    auto& items = state_.arguments.items;
    const auto count = arguments.empty() ? 1 : parse_number(arguments.front()).value_or(-1);
    status = count < 0 || !state_.arguments.has_known_shape ? Exit::unknown
             : count <= std::ssize(items)                   ? Exit::success
                                                            : Exit::failure;
    if (status == Exit::unknown) state_.arguments = ShellVariable::unknown();
    if (status == Exit::success) items.erase(items.begin(), items.begin() + count);
  } else if (is_among(name, "read mapfile readarray getopts") || (name == "printf" && contains(arguments, "-v"))) {
    status = Exit::unknown;
    for (const auto& word :
         name == "printf" ? arguments.subspan(1).first(std::min<std::size_t>(arguments.size() - 1, 1)) : arguments) {
      if (is_assignment(word + "=")) assign(word, ShellVariable::unknown());
    }
    for (const auto* implied : {"REPLY", "MAPFILE", "OPTARG", "OPTIND"})
      state_.variables[implied] = ShellVariable::unknown();
  } else if (name == "let" || (name.contains("]=") && is_assignment(std::string(before(name, "[")) + "="))) {
    status = Exit::unknown;
    forget_names_in(join(fields.words, " "));
  } else {
    return false;
  }
  state_.status = status;
  return true;
}

bool Evaluator::run_builtin(const Fields& fields) {
  const auto& words = fields.words;
  const auto& name = words[0];
  if (is_among(name, ": true false echo")) {
    state_.status = name == "false" ? Exit::failure : Exit::success;
    if (name == "echo") print(echoed(fields));
  } else if (name == "test" || (name == "[" && words.back() == "]")) {
    const auto result =
        fields.is_count_known ? test_words({words.begin() + 1, words.end() - (name == "[" ? 1 : 0)}) : std::nullopt;
    state_.status = status_of(result);
  } else {
    return run_control(fields) || run_setting(fields);
  }
  return true;
}

}  // namespace gpuready
