#include "python/imports.hpp"

#include <set>

#include "base/lists.hpp"
#include "base/paths.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_sources = 64;
constexpr std::size_t most_imports = 4096;
constexpr std::size_t largest_source_bytes = 256U << 10U;

struct Statement {
  // Dotted, and with its leading dots if it is relative. Empty for a line that may change what later imports find.
  std::string module;
  // What `from` takes out of it.
  Strings names;
  // It is outside any if or def, and any try that would survive its failure.
  bool is_sure = false;
  // It stands for the file's first line that may add to the import path.
  bool ends_lead = false;
};

// Without comments and triple-quoted strings. An import that goes on over several lines is made one.
Strings code_lines(std::string_view source) {
  Strings lines;
  std::string_view open_quotes;
  bool continues = false;
  for (const auto line : words(source.starts_with("\xef\xbb\xbf") ? source.substr(3) : source, "\r\n")) {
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
  return has_any({"path.insert", "sys.path[", "sys.path =", "sys.path.remove", "sys.path.pop", "sys.modules[", "CDLL(",
                  "LoadLibrary(", "os.exec", "pip install", "\"pip\"", "'pip'"}) ||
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
  if (parts.size() < 2 || (parts[0] != "import" && (parts[0] != "from" || parts.size() < 4))) return;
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
  if (lines.end() - handler < 2 || !handler->starts_with("except")) return false;
  return std::any_of(handler + 1, std::find_if(handler + 1, lines.end(), is_outside), [&](const std::string& line) {
    return indent_of(line) == indent_of(*(handler + 1)) && trim(line).starts_with("raise");
  });
}

std::vector<Statement> statements_in(std::string_view source) {
  std::vector<Statement> statements;
  auto lines = code_lines(source);
  std::erase_if(lines, [](const std::string& line) { return trim(line).empty(); });
  std::size_t sure_indent = 0;
  // Whether the line runs as the file is imported.
  bool is_run = true;
  bool has_lead_ended = false;

  for (std::size_t index = 0; index < lines.size(); ++index) {
    const auto& line = lines[index];
    const auto rest = std::span(lines).subspan(index + 1);
    if (indent_of(line) == 0) {
      sure_indent = trim(line) == "try:" && passes_errors_on(rest) ? indent_of(rest.front()) : 0;
      is_run = std::ranges::none_of(std::array{"def ", "async ", "class ", "@", ")", "if __name__"},
                                    [&](const char* start) { return line.starts_with(start); });
    }
    if (may_redirect_imports(line) || (is_run && may_spare_imports(line))) statements.emplace_back();
    if (is_run && may_extend_path(before(line, "import ")) && !std::exchange(has_lead_ended, true))
      statements.push_back({.ends_lead = true});

    if (!line.contains("import")) continue;
    bool is_sure = indent_of(line) == sure_indent;
    for (auto text : words(line, ";")) {
      // As in "try: import a".
      is_sure = is_sure && !text.contains(':');
      read_statement(text.substr(text.rfind(':') + 1), is_sure, statements);
    }
  }
  return statements;
}

// The modules that a statement may load, as paths without an ending: each package on the way, and each name.
Strings stems_of(const Statement& statement, const std::string& root, const std::string& own_folder) {
  const auto dots = std::min(statement.module.find_first_not_of('.'), statement.module.size());
  auto path = dots == 0 ? root : own_folder;
  for (std::size_t level = 1; level < dots; ++level) path = parent_of(path);
  Strings stems;
  for (const auto part : words(statement.module, "./")) stems.push_back(path = path_in(path, part));
  for (const auto& name : statement.names) stems.push_back(path_in(path, name));
  return stems;
}

// Goes through source files in the order in which Python would.
class ImportFollower {
 public:
  using Visit = std::function<void(const Statement&, const Strings& stems, bool is_sure)>;

  // Absolute imports start at `root`. Only the stems that `is_wanted` accepts are opened.
  ImportFollower(Files& files, std::string root, std::function<bool(const std::string&)> is_wanted, Visit visit)
      : files_(&files), root_(std::move(root)), is_wanted_(std::move(is_wanted)), visit_(std::move(visit)) {}

  void follow(std::string_view source, const std::string& folder, bool is_sure) {
    for (const auto& statement : statements_in(source)) {
      if (++statements_ > most_imports) return;
      const auto stems = stems_of(statement, root_, folder);
      visit_(statement, stems, is_sure && statement.is_sure);
      for (const auto& stem : stems) {
        if (is_wanted_(stem)) open(stem, is_sure && statement.is_sure);
      }
    }
  }

  void open(const std::string& stem, bool is_sure) {
    if (opened_ >= most_sources || seen_.contains({stem, true}) || !seen_.emplace(stem, is_sure).second) return;
    const auto path = source_of(*files_, stem);
    if (!path) return;
    ++opened_;
    follow(read_source(*files_, *path), parent_of(*path), is_sure);
  }

  static std::optional<std::string> source_of(Files& files, const std::string& stem) {
    for (const auto* ending : {"/__init__.py", ".py"}) {
      if (files.is_regular(stem + ending)) return stem + ending;
    }
    return std::nullopt;
  }

 private:
  Files* files_;
  std::string root_;
  std::function<bool(const std::string&)> is_wanted_;
  Visit visit_;
  std::set<std::pair<std::string, bool>> seen_;
  std::size_t opened_ = 0;
  std::size_t statements_ = 0;
};

}  // namespace

std::string read_source(Files& files, const std::string& path) {
  return files.is_regular(path) ? files.read(path, largest_source_bytes).value_or("") : "";
}

ProgramImports imports_of(Files& files, std::string_view source, const std::string& folder) {
  ProgramImports imports;
  bool is_redirected = false;
  bool is_leading = true;
  const auto visit = [&](const Statement& statement, const Strings& stems, bool is_sure) {
    is_redirected = is_redirected || (statement.module.empty() && !statement.ends_lead);
    is_leading = is_leading && !statement.module.empty();
    if (stems.empty() || statement.module.starts_with('.') ||
        (!folder.empty() && ImportFollower::source_of(files, stems.front())))
      return;
    if (!is_sure || is_redirected) return add_once(imports.possible, before(statement.module, "."));
    if (is_leading) add_once(imports.leading, before(statement.module, "."));
    if (statement.names.empty()) add_once(imports.sure, statement.module);
    for (const auto& name : statement.names) {
      if (imports.sure.size() < most_imports) add_once(imports.sure, formatted("{}:{}", statement.module, name));
    }
  };
  ImportFollower(
      files, folder, [&](const std::string&) { return !folder.empty(); }, visit)
      .follow(source, folder, true);
  return imports;
}

Reached package_reaches(Files& files, const std::string& package_folder, const std::string& module_path) {
  const auto target = path_in(parent_of(module_path), before(name_of(module_path), "."));
  auto reached = Reached::never;
  const auto is_on_the_way = [&](const std::string& stem) {
    return reached != Reached::surely && is_under(stem, package_folder) && is_under(target, parent_of(stem));
  };
  const auto visit = [&](const Statement&, const Strings& stems, bool is_sure) {
    if (contains(stems, target)) reached = std::max(reached, is_sure ? Reached::surely : Reached::possibly);
  };
  ImportFollower(files, parent_of(package_folder), is_on_the_way, visit).open(package_folder, true);
  return reached;
}

}  // namespace gpuready
