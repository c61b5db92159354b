#include "python/program.hpp"

#include <span>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "facts/json_codec.hpp"
#include "facts/launch.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_own_sources = 256;
constexpr std::size_t most_imports = 4096;

// These import or start what the text does not name.
constexpr std::string_view dynamic_calls =
    "import_module( __import__( runpy. exec( subprocess. os.system( instantiate( spec_from_file_location( "
    "multiprocessing pickle.load %run";
// Each has Triton compile.
constexpr std::string_view compiling_calls = "torch.compile triton.jit";

Program unknown_program(std::string doubt = "") { return {.is_dynamic = true, .doubt = std::move(doubt)}; }

bool is_own_module(Files& files, const std::string& folder, std::string_view top) {
  return !folder.empty() && (files.is_regular(formatted("{}/{}.py", folder, top)) ||
                             files.is_regular(formatted("{}/{}/__init__.py", folder, top)));
}

// A folder without __init__.py counts only where no installed package has its name.
bool may_be_own_module(Files& files, const std::string& folder, std::string_view top) {
  return !folder.empty() &&
         (files.is_folder(path_in(folder, top)) || !files.glob(folder, formatted("{}.*so", top)).empty());
}

void add_import(const Statement& statement, bool is_leading, Program& program) {
  if (program.sure.size() >= most_imports) return;
  if (is_leading) add_once(program.leading, before(statement.module, "."));
  if (statement.names.empty()) add_once(program.sure, statement.module);
  for (const auto& name : std::span(statement.names).first(std::min(statement.names.size(), most_imports)))
    add_once(program.sure, formatted("{}:{}", statement.module, name));
}

Program checked_program(Files& files, const std::string& name, std::string_view source, const std::string& folder) {
  if (source.size() > largest_source_bytes)
    return unknown_program(name + " is larger than the 1 MiB of source that is read");
  return is_balanced(source) ? program_in(files, source, folder)
                             : unknown_program(name + " has a quote or a bracket that does not close");
}

// Throws Damaged.
std::string notebook_source(std::string_view text) {
  std::string source;
  const auto notebook = parse_json(text);
  const auto* cells = notebook.find("cells");
  if (cells == nullptr) throw Damaged("has no cells");
  for (const auto& cell : cells->items) {
    const auto* type = cell.find("cell_type");
    const auto* lines = cell.find("source");
    if (type == nullptr || lines == nullptr || type->value != "code") continue;
    const auto code = lines->value + join(mapped(lines->items, &Tree::value), "");
    // Most such cells are in another language.
    if (!code.starts_with("%%") || is_among(words(code).front(), "%%time %%capture")) source += code + "\n";
  }
  return source;
}

// Only a launcher's script is run. Any other .py among the arguments is data.
const std::string* launched_script(const PythonCall& call) {
  const bool is_launcher =
      call.kind == PythonSource::module
          ? is_among(call.source, "torch.distributed.run torch.distributed.launch accelerate.commands.launch")
          : is_among(name_of(call.source), "torchrun accelerate deepspeed horovodrun");
  return is_launcher ? find_by(call.arguments, true, [](const std::string& word) { return word.ends_with(".py"); })
                     : nullptr;
}

}  // namespace

Program program_in(Files& files, std::string_view source, const std::string& folder) {
  Program program;
  bool is_redirected = false;
  bool is_leading = true;
  const auto visit = [&](const ImportFollower::Import& import) {
    const auto& statement = import.statement;
    is_redirected = is_redirected || (statement.module.empty() && !statement.ends_lead);
    is_leading = is_leading && !statement.module.empty();
    if (statement.module.empty() || statement.module.starts_with('.') ||
        is_own_module(files, folder, before(statement.module, ".")))
      return;
    if (!import.stems.empty() && program.local.size() < most_imports)
      add_once(program.local, before(statement.module, "."));
    if (import.is_sure && !is_redirected) return add_import(statement, is_leading, program);
    if (program.possible.size() < most_imports) add_once(program.possible, before(statement.module, "."));
  };
  const auto read = [&](std::string_view text, bool is_sure) {
    program.is_dynamic = program.is_dynamic ||
                         std::ranges::any_of(words(dynamic_calls), [&](auto call) { return has_code(text, call); });
    for (const auto call : words(compiling_calls)) {
      if (is_sure && has_code(text, call, true)) add_once(program.compiles, call);
    }
    if (!is_sure || !has_code(text, "cpp_extension") ||
        !(has_code(text, "load(", true) || has_code(text, "load_inline(", true)))
      return;
    add_once(program.compiles, "cpp_extension");
    if (text.contains(".cu\"") || text.contains(".cu'") || has_code(text, "cuda_sources"))
      add_once(program.compiles, "cuda_extension");
  };
  ImportFollower follower(
      files, {.holder_of =
                  [&](std::string_view top) {
                    return is_own_module(files, folder, top) || may_be_own_module(files, folder, top) ? folder : "";
                  },
              .visit = visit,
              .read = read,
              .most_sources = most_own_sources});
  follower.follow(source, path_in(folder, "__main__.py"));
  program.is_dynamic = program.is_dynamic || is_redirected || follower.has_stopped();
  return program;
}

Program program_at(Files& files, const std::string& path, bool has_own_folder) {
  const auto folder = has_own_folder ? parent_of(files.real_path(path)) : "";
  const auto name = shell_word(name_of(path));
  if (!files.is_regular(path)) return unknown_program();
  const auto text = files.read(path, path.ends_with(".ipynb") ? largest_notebook_bytes : largest_source_bytes + 1);
  if (!text) return unknown_program(name + " " + text.error().reason);
  // It is yet to be written.
  if (trim(*text).empty()) return unknown_program();
  if (!path.ends_with(".ipynb")) return checked_program(files, name, *text, folder);
  try {
    return program_in(files, notebook_source(*text), folder);
  } catch (const Damaged& damage) {
    return unknown_program(name + " " + damage.what());
  }
}

CalledProgram program_called(Files& files, const PythonCall& call, const std::string& current_folder,
                             bool has_own_folder) {
  // The program may answer that before it imports anything.
  if (call.kind == PythonSource::none || contains(call.arguments, "--help") || contains(call.arguments, "-h"))
    return {unknown_program()};
  CalledProgram called{.folder = has_own_folder ? files.real_path(current_folder) : ""};
  auto& [program, folder] = called;
  const auto add_file = [&](const std::string& typed) {
    const auto path = path_in(current_folder, typed);
    add_program(called.program, program_at(files, path, has_own_folder));
    if (has_own_folder) called.folder = parent_of(files.real_path(path));
  };
  bool is_tool = false;
  if (call.kind == PythonSource::code) program = checked_program(files, "the code after -c", call.source, folder);
  if (call.kind == PythonSource::file) {
    add_file(call.source);
    is_tool = !call.source.ends_with(".py");
  }
  if (call.kind == PythonSource::module) {
    // To import the module itself would be to run it, so only one of the user's own is looked into.
    const auto top = before(call.source, ".");
    is_tool = !is_own_module(files, folder, top) && !(may_be_own_module(files, folder, top) && call.source != top);
    program = program_in(
        files, is_tool ? formatted("import {}\n", top) : formatted("import {}.__main__\n", call.source), folder);
  }
  if (const auto* script = launched_script(call)) {
    add_file(*script);
  } else if (is_tool) {
    program.is_dynamic = true;
  }
  Strings doubted;
  // Some launchers add the current folder to the import path.
  for (const auto& top : has_own_folder ? program.leading : Strings{}) {
    if (is_own_module(files, current_folder, top) || may_be_own_module(files, current_folder, top))
      add_once(is_tool ? program.local : doubted, top);
  }
  std::erase_if(program.leading, [&](const std::string& top) { return contains(doubted, top); });
  return called;
}

PythonCall python_call_of(Files& files, const std::string& program, const Strings& command) {
  Strings arguments(command.begin() + 1, command.end());
  if (name_of(program).starts_with("python")) return read_python_call(arguments);
  const auto text = read_source(files, program);
  Strings own;
  for (const auto word : words(after(before(text, "\n"), "python"))) {
    if (word.starts_with('-')) own.emplace_back(word);
  }
  own.insert(own.end(), {"--", program});
  append(own, arguments);
  return read_python_call(own);
}

void add_program(Program& all, const Program& more) {
  for (const auto list : {&Program::sure, &Program::possible, &Program::leading, &Program::local, &Program::compiles}) {
    for (const auto& item : more.*list) add_once(all.*list, item);
  }
  all.is_dynamic = all.is_dynamic || more.is_dynamic;
  if (all.doubt.empty()) all.doubt = more.doubt;
}

}  // namespace gpuready
