#include "probes/software/command.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "python/interpreter.hpp"
#include "shell/containers.hpp"
#include "shell/launchers.hpp"

namespace gpuready {
namespace {

bool is_shell(std::string_view name) { return is_bourne_shell(name) || name == "make"; }

}  // namespace

StartedProgram classify_program(Files& files, const std::string& path, const Variables& variables) {
  const auto start = files.is_regular(path) ? files.read(path, 256).value_or("") : "";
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
            found->environment.kind == EnvironmentKind::interpreter ? python : found->environment.prefix, python};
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

}  // namespace gpuready
