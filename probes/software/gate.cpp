#include "probes/software/gate.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "loader/objects.hpp"
#include "probes/software/command.hpp"
#include "probes/software/probe.hpp"
#include "python/call.hpp"
#include "python/import_path.hpp"
#include "python/imports.hpp"
#include "python/interpreter.hpp"
#include "shell/containers.hpp"
#include "shell/launchers.hpp"

namespace gpuready {
namespace {

// These start the rest of the command in the setting that they were given.
constexpr std::string_view transparent_wrappers =
    "nsys ncu nvprof compute-sanitizer cuda-gdb rocprof rocprofv2 rocprofv3 unitrace vtune gdb valgrind strace ltrace "
    "perf py-spy flock hwloc-bind likwid-pin prlimit";
// The system's programs that are there to start others.
constexpr std::string_view starters =
    "xargs parallel flock ssh sudo su sg runuser chroot unshare nsenter bwrap watch screen tmux script xvfb-run "
    "perl ruby java node julia R Rscript csh tcsh fish";

struct Started {
  CommandFacts facts;
  // For collect_software. Empty if there is nothing to read.
  std::string target;
  Variables variables;
};

Started doubted(std::string doubt) { return {.facts = {.doubt = std::move(doubt)}}; }

// As in: bash -c 'echo started; sleep 1'
bool starts_nothing(const Strings& command) {
  if (command.size() < 3 || command[1] != "-c" || command[2].contains("$(") || command[2].contains('`')) return false;
  return std::ranges::all_of(parse_shell(command[2]).commands, [](const ShellCommand& one) {
    return !is_work(one.words) && !is_among(one.name(), "source . eval trap") &&
           unwrapped(one.words).size() == one.words.size();
  });
}

// Python's own words, also where the kernel takes them from a script's first line.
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

// Returns the leading ones.
Strings read_imports(Files& files, const PythonCall& call, bool has_own_folder, CommandFacts& facts) {
  std::string source = call.kind == PythonSource::code ? call.source : "";
  auto folder = files.real_path(".");
  const auto add_file = [&](const std::string& path) {
    source += read_source(files, path) + "\n";
    folder = parent_of(files.real_path(path));
  };
  if (call.kind == PythonSource::file) add_file(call.source);
  if (call.kind == PythonSource::module) {
    // To import the module itself would be to run it, so only one of the user's own is looked into.
    const auto top = before(call.source, ".");
    const bool is_own = files.exists(formatted("{}.py", top)) || files.exists(formatted("{}/__init__.py", top));
    source = is_own && has_own_folder ? formatted("import {}.__main__\n", call.source) : formatted("import {}\n", top);
  }
  // Only a launcher's script is run. Any other .py among the arguments is data.
  const bool is_launcher = call.kind == PythonSource::module
                               ? is_among(call.source, "torch.distributed.run torch.distributed.launch")
                               : is_among(name_of(call.source), "torchrun accelerate deepspeed horovodrun");
  const auto script =
      std::ranges::find_if(call.arguments, [](const std::string& word) { return word.ends_with(".py"); });
  if (is_launcher && script != call.arguments.end()) add_file(*script);
  if (has_own_folder) facts.first_folder = folder;
  auto imports = imports_of(files, source, facts.first_folder);
  facts.possible_imports = std::move(imports.possible);
  // The program may answer that before it imports anything.
  if (contains(call.arguments, "--help") || contains(call.arguments, "-h")) return {};
  facts.imports = std::move(imports.sure);
  return imports.leading;
}

// `interpreter` are the words that start it.
Started start_python(Files& files, Strings interpreter, const PythonCall& call, std::string target,
                     Variables variables) {
  Started started{
      .facts = {.python = std::move(interpreter)}, .target = std::move(target), .variables = std::move(variables)};
  append(started.facts.python, call.options);
  auto& values = started.variables.values;
  if (call.has_option("IE")) std::erase_if(values, [](const auto& pair) { return pair.first.starts_with("PYTHON"); });
  if (call.has_option("Is")) values["PYTHONNOUSERSITE"] = "1";
  const bool is_safe_path =
      call.has_option("IP") || (!call.has_option("E") && std::getenv("PYTHONSAFEPATH") != nullptr);
  auto leading = read_imports(files, call, !is_safe_path, started.facts);
  if (const auto found = leading.empty() ? std::nullopt : interpreter_at(files, started.target, started.variables))
    started.facts.unfound_imports = unfound_modules(files, *found, started.facts.first_folder, std::move(leading));
  return started;
}

Started start_managed(Files& files, const Strings& command, const ManagedCall& call, const Variables& variables) {
  auto doubt = doubted(formatted("leaves it to {} to choose the environment", call.manager));
  if (!call.is_conda || call.has_other_settings || call.command.empty()) return doubt;
  const auto name = call.environment ? call.environment->text : std::string(variables["CONDA_PREFIX"]);
  std::optional<Interpreter> found;
  if (name.contains('/')) {
    found = interpreter_at(files, name, variables);
  } else if (auto named = interpreter_named(files, name, variables)) {
    found = std::move(*named);
  }
  const auto inner = mapped(call.command, &ShellWord::text);
  if (!found || inner[0].contains('/')) return doubt;
  const auto program = formatted("{}/bin/{}", found->environment.prefix, inner[0]);
  if (!files.is_program(program) || classify_program(files, program, found->variables).kind != ProgramKind::python)
    return doubt;
  Strings interpreter(command.begin(), command.end() - std::ssize(inner));
  interpreter[0] = files.locate_program(interpreter[0], variables["PATH"]);
  interpreter.emplace_back(inner[0].starts_with("python") ? inner[0] : "python");
  return start_python(files, interpreter, python_call_of(files, program, inner), found->environment.prefix, variables);
}

Started start_compiled(Files& files, const std::string& path, ProgramKind kind, const Variables& variables) {
  Objects objects(files);
  const auto& program = objects.get(path);
  const bool uses_gpu =
      program.has_device_code() ||
      std::ranges::any_of(words("libcuda libcublas libamdhip libsycl"), [&](auto name) { return program.needs(name); });
  if (kind == ProgramKind::system && !uses_gpu) return {};
  return {.facts = {.program = files.real_path(path), .loader = program.linkage ? program.linkage->interpreter : ""},
          .target = path,
          .variables = variables};
}

Started find_software(Files& files, Strings command, const Variables& variables) {
  const auto wrapper = static_cast<std::ptrdiff_t>(wrapper_length(files, command, variables));
  if (is_among(name_of(command[0]), transparent_wrappers)) command.erase(command.begin(), command.begin() + wrapper);
  const auto name = name_of(command[0]);
  const auto typed = as_shell_words(command);
  if (const auto managed = read_managed_call(typed)) return start_managed(files, command, *managed, variables);
  const auto path = files.locate_program(command[0], variables["PATH"]);
  if (!files.is_program(path)) return doubted(formatted("starts {}, which was not found", shell_word(command[0])));
  const auto program = classify_program(files, path, variables);
  if (program.kind == ProgramKind::python) {
    if (program.target.empty()) return doubted("starts a Python, which was not found");
    return start_python(files, {program.python}, python_call_of(files, path, command), program.target, variables);
  }
  if (is_bourne_shell(name) && starts_nothing(command)) return {};
  if (program.kind == ProgramKind::script) {
    auto started = doubted("is a script that may choose another environment");
    started.facts.is_shell =
        is_bourne_shell(name) || is_bourne_shell(interpreter_of(files.read(path, 256).value_or("")));
    return started;
  }
  if (wrapper > 0 || is_among(name, starters) || is_among(name, transparent_wrappers) || is_container_runtime(name) ||
      unwrapped(typed).size() < typed.size())
    return doubted(formatted("goes through {}, which may choose another environment", shell_word(name)));
  return start_compiled(files, path, program.kind, variables);
}

}  // namespace

void collect_command(const Request& request, Reporter& reporter) {
  reporter.step("finding the command's software");
  Files files;
  const auto started = request.launcher_doubt.empty() ? find_software(files, request.command, request.variables)
                                                      : doubted(request.launcher_doubt);
  reporter.publish({.launch = {.command = started.facts}});
  if (started.target.empty()) return;
  auto narrowed = request;
  narrowed.targets = {started.target};
  narrowed.variables = started.variables;
  collect_software(narrowed, reporter);
}

}  // namespace gpuready
