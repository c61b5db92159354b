#include "probes/software/command.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "probes/software/loader/objects.hpp"
#include "probes/software/probe.hpp"
#include "probes/software/python/imports.hpp"
#include "probes/software/python/interpreter.hpp"
#include "script/containers.hpp"
#include "script/launchers.hpp"

namespace gpuready {
namespace {

bool is_shell(std::string_view name) { return is_bourne_shell(name) || name == "make"; }

bool uses_accelerator(Files& files, const std::string& path) {
  Objects objects(files);
  const auto& program = objects.get(path);
  return program.has_device_code() || std::ranges::any_of(words("libcuda libcublas libamdhip libsycl"),
                                                          [&](auto name) { return program.needs(name); });
}

bool may_change_environment(Files& files, const Strings& command) {
  constexpr std::size_t head_bytes = 65536;
  auto text = join(command, " ");
  for (const auto& word : std::span(command).first(std::min<std::size_t>(command.size(), 3))) {
    if (const auto content = files.text(word, head_bytes); !content.contains('\0')) text += content;
  }
  return std::ranges::any_of(std::array{"activate", "module load", "PATH=", "/bin/python", "apptainer", "singularity"},
                             [&](const char* sign) { return text.contains(sign); });
}

}  // namespace

StartedProgram classify_program(Files& files, const std::string& path, const Variables& variables) {
  const auto start = files.read(path, 256).value_or("");
  const auto name = name_of(path);
  const bool is_script = start.starts_with("#!");
  if (name.starts_with("python") || (is_script && interpreter_of(start).starts_with("python")) ||
      start.contains("'''exec'")) {
    // The kernel obeys the first line. pip writes '''exec' where that would be too long, and then Python is beside it.
    const auto first_line = words(before(after(start, "#!"), "\n"));
    auto python = name.starts_with("python")                         ? path
                  : start.contains("'''exec'") || first_line.empty() ? path_in(parent_of(path), "python")
                                                                     : std::string(first_line.front());
    if (name_of(python) == "env") python = files.find_program(interpreter_of(start), variables["PATH"]).value_or("");
    const auto found = interpreter_at(files, python, variables);
    if (!found) return {.kind = ProgramKind::python};
    return {ProgramKind::python,
            found->environment.kind == EnvironmentKind::interpreter ? python : found->environment.prefix};
  }
  if (!start.starts_with("\177ELF") || is_shell(name)) return {};
  return {is_among(parent_of(path), "/bin /usr/bin /sbin /usr/sbin") ? ProgramKind::system : ProgramKind::own, path};
}

std::size_t wrapper_length(Files& files, const Strings& command, const Variables& variables) {
  const auto locate = [&](const std::string& word) { return files.locate_program(word, variables["PATH"]); };
  const auto python = std::ranges::find_if(command, [&](const std::string& word) {
    return (name_of(word).starts_with("python") || name_of(word) == "torchrun") && files.is_program(locate(word));
  });
  if (python == command.begin() || command.end() - python < 2) return 0;
  // These find another Python than the one on PATH here, or only name it.
  const auto name = name_of(command[0]);
  if (is_container_runtime(name) || is_among(name, "ssh uv virtualenv pgrep ln") || is_housekeeping(name) ||
      contains(std::span(command.begin(), python), "run"))
    return 0;
  const auto first = classify_program(files, locate(command[0]), variables).kind;
  return first == ProgramKind::own || first == ProgramKind::system ? python - command.begin() : 0;
}

void collect_command(const Request& request, Reporter& reporter) {
  reporter.step("finding the command's software");
  Files files;
  auto command = request.command;
  command.erase(command.begin(),
                command.begin() + static_cast<std::ptrdiff_t>(wrapper_length(files, command, request.variables)));
  const auto& typed = command[0];
  const auto path = files.locate_program(typed, request.variables["PATH"]);
  const auto typed_words = as_shell_words(command);
  const auto managed = read_managed_call(typed_words);
  auto started = classify_program(files, path, request.variables);
  CommandFacts facts;
  if (managed && managed->is_conda) {
    started = {ProgramKind::python,
               managed->environment ? managed->environment->text : std::string(request.variables["CONDA_PREFIX"])};
  } else if (managed) {
    started = {};
    facts.doubt = formatted("leaves it to {} to choose the environment", name_of(typed));
  } else if (path.empty() || (started.kind == ProgramKind::python && started.target.empty())) {
    facts.doubt = formatted("starts {}, which was not found",
                            started.kind == ProgramKind::python ? "a Python" : shell_word(typed));
  } else if (started.kind == ProgramKind::script && may_change_environment(files, command)) {
    facts.doubt = "is a script that may choose another environment";
  } else if (started.kind == ProgramKind::system && !uses_accelerator(files, path)) {
    started.target.clear();
  }
  if (started.kind == ProgramKind::python) facts.imports = imports_of(files, path, command);
  reporter.publish({.context = {.command = facts}});
  auto narrowed = request;
  narrowed.targets = started.target.empty() ? Strings{} : Strings{started.target};
  collect_software(narrowed, reporter);
}

}  // namespace gpuready
