#include "python/statements.hpp"

#include <set>
#include <span>
#include <utility>

#include "base/lists.hpp"

namespace gpuready {
namespace {

// Without comments and triple-quoted strings. An import that goes on over several lines is made one.
Strings code_lines(std::string_view source) {
  Strings lines;
  std::string_view open_quotes;
  bool continues = false;
  if (source.starts_with("\xef\xbb\xbf")) source.remove_prefix(3);
  for (const auto line : source.contains('\r') ? words(source, "\r\n") : split(source, '\n')) {
    const bool is_code = open_quotes.empty();
    for (auto rest = is_code && trim(line).starts_with('#') ? "" : line; !rest.empty();) {
      const auto place = open_quotes.empty() ? std::min(rest.find(R"(""")"), rest.find("'''")) : rest.find(open_quotes);
      if (place == std::string_view::npos) break;
      open_quotes = open_quotes.empty() ? rest.substr(place, 3) : "";
      rest.remove_prefix(place + 3);
    }
    if (!is_code) continue;
    const auto code = before(line, "#");
    if (!continues) lines.emplace_back();
    lines.back().append(code);
    const bool is_open = continues ? lines.back().contains('(') : trim(code).starts_with("from ") && code.contains('(');
    continues = (code.ends_with('\\') || (is_open && !code.contains(')'))) && lines.back().size() < 16384;
  }
  return lines;
}

// After such a line, an import in another process proves nothing.
bool may_redirect_imports(std::string_view line) {
  const auto has_any = [&](std::initializer_list<const char*> signs) {
    return std::ranges::any_of(signs, [&](const char* sign) { return line.contains(sign); });
  };
  return has_any({"path.insert", "meta_path", "sys.path[", "sys.path =", "sys.path.remove", "sys.path.pop",
                  "sys.modules[", "CDLL(", "LoadLibrary(", "os.exec", "pip install", "\"pip\"", "'pip'"}) ||
         (has_any({"environ", "putenv"}) &&
          has_any({"JAX_PLATFORM", "XLA_FLAGS", "BNB_", "CUDA_HOME", "CUDA_PATH", "HSA_", "PT_HPU"}));
}

// It may install what is missing, or end a run that needs no more.
bool may_spare_imports(std::string_view line) {
  return std::ranges::any_of(words("subprocess. .system( exit(0) exit() quit()"),
                             [&](auto sign) { return line.contains(sign); });
}

// Any call may add to the import path, as Isaac Sim's and rootutils' do.
bool may_extend_path(std::string_view line) {
  const auto code = trim(line);
  const bool is_harmless = std::ranges::any_of(words("print( os.environ warnings. logg"),
                                               [&](auto start) { return code.starts_with(start); });
  return code.contains("sys.") || (code.contains('(') && !is_harmless && !code.starts_with("from "));
}

void read_statement(std::string_view text, bool is_sure, std::vector<Statement>& statements) {
  const auto parts = words(text, " \t(),\\");
  if (parts.size() < 2 || (parts[0] != "import" && (parts[0] != "from" || parts.size() < 4 || parts[2] != "import")))
    return;
  const bool is_from = parts[0] == "from";
  if (is_from) statements.push_back({.module = std::string(parts[1]), .is_sure = is_sure});
  for (std::size_t index = is_from ? 3 : 1; index < parts.size(); ++index) {
    if (parts[index] == "as") {
      ++index;
    } else if (!is_from) {
      statements.push_back({.module = std::string(parts[index]), .is_sure = is_sure});
    } else if (parts[index] != "*") {
      statements.back().names.emplace_back(parts[index]);
    }
  }
}

std::size_t indent_of(std::string_view line) { return line.find_first_not_of(" \t"); }

// Whether the `try:` that these lines follow is there only to reword an error: its first handler raises again.
bool passes_errors_on(std::span<const std::string> lines) {
  const auto is_outside = [](const std::string& line) { return indent_of(line) == 0; };
  const auto handler = std::ranges::find_if(lines, is_outside);
  if (handler != lines.end() && handler->starts_with("finally")) return true;
  if (lines.end() - handler < 2 || !handler->starts_with("except")) return false;
  return std::any_of(handler + 1, std::find_if(handler + 1, lines.end(), is_outside), [&](const std::string& line) {
    return indent_of(line) == indent_of(*(handler + 1)) && trim(line).starts_with("raise");
  });
}

// Of an `if` at the top level, where the text and Python's release settle it.
std::optional<bool> outcome_of(std::string_view line, const std::optional<Version>& python) {
  const auto test = trim(line.substr(0, line.rfind(':')).substr(std::min<std::size_t>(3, line.rfind(':'))));
  // The second kind is set only while a package is being built.
  if (is_among(test, "TYPE_CHECKING typing.TYPE_CHECKING") || (test.starts_with("__") && test.ends_with("_SETUP__")))
    return false;
  const auto parts = words(test, " (),");
  if (!python || parts.size() != 4 || !is_among(parts[0], "sys.version_info sys.version_info[:2]") ||
      !is_among(parts[1], "< >="))
    return std::nullopt;
  const auto bound = Version::parse(formatted("{}.{}", parts[2], parts[3]));
  return bound ? std::optional((python->major_minor() < *bound) == (parts[1] == "<")) : std::nullopt;
}

// The package that both an `if` and its `else` start by importing from. `lines` follow the `if`.
std::string common_import(std::span<const std::string> lines) {
  const auto other = std::ranges::find_if(lines, [](const std::string& line) { return indent_of(line) == 0; });
  if (lines.end() - other < 2 || trim(*other) != "else:") return "";
  std::vector<Statement> firsts;
  for (const auto* line : {&lines.front(), &*(other + 1)}) {
    const auto count = firsts.size();
    read_statement(*line, true, firsts);
    if (firsts.size() != count + 1) return "";
  }
  const auto top = before(firsts[0].module, ".");
  return std::string(top == before(firsts[1].module, ".") ? top : "");
}

// From the opening quote to the last letter of the closing one, or nothing.
std::optional<std::size_t> end_of_string(std::string_view source, std::size_t start) {
  const auto triple = std::string(3, source[start]);
  const auto quotes = source.substr(start, source.substr(start).starts_with(triple) ? 3 : 1);
  for (auto place = start + quotes.size(); place < source.size(); place += source[place] == '\\' ? 2 : 1) {
    if (source.substr(place).starts_with(quotes)) return place + quotes.size() - 1;
    // From Python 3.12 an f-string's braces may hold a line break.
    if (source[place] == '\n' && quotes.size() == 1 && source[place - 1] != '\r' &&
        !source.substr(start, place - start).contains('{'))
      break;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Statement> statements_in(std::string_view source, const std::optional<Version>& python) {
  std::vector<Statement> statements;
  auto lines = code_lines(source);
  std::erase_if(lines, [](const std::string& line) { return trim(line).empty(); });
  std::size_t sure_indent = 0;
  // Whether the line runs as the file is imported.
  bool is_run = true;
  bool has_lead_ended = false;
  bool is_else_taken = false;
  // One search of the whole is far quicker than one of each line.
  const bool may_redirect = may_redirect_imports(source);
  std::string_view block;
  std::set<std::string_view> guarded;

  for (std::size_t index = 0; index < lines.size(); ++index) {
    const auto& line = lines[index];
    const auto rest = std::span(lines).subspan(index + 1);
    if (indent_of(line) == 0) {
      const auto outcome = line.starts_with("if ") ? outcome_of(line, python) : std::nullopt;
      const bool is_entered = outcome == true || (trim(line) == "else:" && is_else_taken) ||
                              (trim(line) == "try:" && passes_errors_on(rest));
      is_else_taken = outcome == false;
      block = trim(line);
      sure_indent = is_entered && !rest.empty() ? indent_of(rest.front()) : 0;
      if (auto common = line.starts_with("if ") && !outcome ? common_import(rest) : ""; !common.empty())
        statements.push_back({.module = std::move(common), .is_sure = true});
      is_run = std::ranges::none_of(std::array{"def ", "async ", "class ", "@", ")", "if __name__"},
                                    [&](const char* start) { return line.starts_with(start); });
    }
    if ((may_redirect && may_redirect_imports(line)) || (is_run && may_spare_imports(line))) statements.emplace_back();
    if (is_run && may_extend_path(before(line, "import ")) && !std::exchange(has_lead_ended, true))
      statements.push_back({.ends_lead = true});

    if (!line.contains("import")) continue;
    bool is_sure = indent_of(line) == sure_indent && !guarded.contains(trim(line));
    for (auto text : words(line, ";")) {
      // As in "try: import a".
      is_sure = is_sure && !text.contains(':');
      read_statement(text.substr(text.rfind(':') + 1), is_sure, statements);
    }
    // The handler of an earlier try may have put a stand-in in its place.
    if (is_run && !is_sure && block == "try:") guarded.emplace(trim(line));
  }
  return statements;
}

bool is_balanced(std::string_view source) {
  int depth = 0;
  for (std::size_t place = 0; place < source.size() && depth >= 0; ++place) {
    const char letter = source[place];
    if (letter == '#') place = std::min(source.find('\n', place), source.size());
    depth += static_cast<int>(std::string_view("([{").contains(letter)) -
             static_cast<int>(std::string_view(")]}").contains(letter));
    if (letter != '"' && letter != '\'') continue;
    const auto end = end_of_string(source, place);
    if (!end) return false;
    place = *end;
  }
  return depth == 0 && !source.contains('\0');
}

bool has_code(std::string_view source, std::string_view text, bool is_unconditional) {
  if (!source.contains(text)) return false;
  // The indent of the outermost `if` or `try` that is open.
  auto guard = std::string_view::npos;
  for (const auto& line : code_lines(source)) {
    const auto code = trim(line);
    if (code.empty()) continue;
    if (indent_of(line) <= guard) guard = std::string_view::npos;
    const bool opens =
        is_among(code.substr(0, code.find_first_of(" :(")), "if elif else try except") && !code.contains("__name__");
    if (opens) guard = std::min(guard, indent_of(line));
    if (code.contains(text) && (!is_unconditional || (guard == std::string_view::npos && !code.contains(" if "))))
      return true;
  }
  return false;
}

}  // namespace gpuready
