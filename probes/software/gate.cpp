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
#include "python/program.hpp"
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
  std::optional<Program> program;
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
  auto [program, folder] = program_called(files, call, ".", !is_safe_path);
  started.facts.imports = program.sure;
  started.facts.possible_imports = program.possible;
  started.facts.first_folder = folder;
  started.program = std::move(program);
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
  if (started.program) narrowed.programs[started.target] = *started.program;
  collect_software(narrowed, reporter);
}

}  // namespace gpuready
