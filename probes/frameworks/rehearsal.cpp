#include "probes/frameworks/rehearsal.hpp"

#include <csignal>

#include "base/embedded.hpp"
#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/process.hpp"

namespace gpuready {
namespace {

constexpr std::size_t longest_error = 500;

// Not a signal from outside, such as that of a memory limit.
bool has_crashed(const Completion& ended) {
  return contains(std::array{SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGFPE}, ended.status - 128);
}

std::string ending_of(const Completion& ended) {
  return std::string(trim(formatted("it ended with status {}. {}", ended.status, ended.last_words())));
}

Rehearsal read_rehearsal(const Completion& ended) {
  Rehearsal rehearsal;
  if (!ended.output.contains("\ngpuready started") && ended.status != 0 && ended.status != 128 + SIGKILL)
    rehearsal.start_error = ending_of(ended);
  // What was begun, and has no outcome yet.
  std::map<std::string, std::string>* outcomes = nullptr;
  std::string name;
  const auto settle = [&](std::string_view error) {
    if (outcomes != nullptr && (*outcomes)[name].empty()) (*outcomes)[name] = error.substr(0, longest_error);
  };
  for (const auto line : words(ended.output, "\n")) {
    const auto said = words(line.starts_with("gpuready ") ? after(line, " ") : "");
    if (said.empty()) continue;
    if (said[0] == "worked" || said[0] == "failed") settle(after(after(line, " "), " "));
    if (said[0] == "rivals") rehearsal.loaded_rivals.assign(said.begin() + 1, said.end());
    outcomes = nullptr;
    if (said[0] != "starts" || said.size() != 3) continue;
    outcomes = said[1] == "import" ? &rehearsal.imports : &rehearsal.operations;
    name = said[2];
  }
  // Libraries also call exit, as OpenMP does when it meets a second copy of itself.
  if (has_crashed(ended) || (ended.status > 0 && ended.status < 128)) settle(ending_of(ended));
  return rehearsal;
}

Rehearsal rehearse_python(const CommandFacts& command, const RehearsalPlan& plan, Invocation invocation) {
  invocation.command = command.python;
  append(invocation.command,
         Strings{"-c", std::string(embedded("probes/frameworks/rehearsal.py")), command.first_folder});
  for (const auto* list :
       {&plan.imports, &plan.operators, &plan.devices, &plan.rivals, &plan.other_imports, &plan.sought})
    invocation.command.push_back(join(*list, ","));
  invocation.variables.merge(modest_framework_settings());
  const auto ended = run_program(invocation);
  return ended ? read_rehearsal(*ended) : Rehearsal{.start_error = ended.error()};
}

// As ldd does. With LD_WARN the loader also binds what it would bind before main.
Rehearsal rehearse_loading(const CommandFacts& command, Invocation invocation) {
  if (!command.loader.empty() && !Files().exists(command.loader))
    return {.start_error = formatted("its loader, {}, does not exist", command.loader)};
  // Any other loader would run the program.
  if (!name_of(command.loader).starts_with("ld-linux")) return {};
  invocation.command = {command.loader, command.program};
  invocation.variables["LD_TRACE_LOADED_OBJECTS"] = "1";
  invocation.variables["LD_WARN"] = "1";
  invocation.variables["LC_ALL"] = "C";
  const auto ended = run_program(invocation);
  if (!ended) return {};
  const auto said = ended->output + ended->errors;
  for (const auto line : words(said, "\n")) {
    if ((line.contains("not found") && !line.contains("weak version")) || line.starts_with("undefined symbol") ||
        line.starts_with("symbol ") || line.contains("error while loading"))
      return {.start_error = std::string(trim(line).substr(0, longest_error))};
  }
  return {.start_error = has_crashed(*ended) ? ending_of(*ended) : ""};
}

}  // namespace

std::map<std::string, std::optional<std::string>> modest_framework_settings() {
  return {
      {"XLA_PYTHON_CLIENT_PREALLOCATE", "false"}, {"TF_FORCE_GPU_ALLOW_GROWTH", "true"}, {"CUPY_CACHE_IN_MEMORY", "1"}};
}

Probe rehearsal_probe(const CommandFacts& command, const RehearsalPlan& plan) {
  const auto collect = [=](const Request& request, Reporter& reporter) {
    reporter.step(command.python.empty() ? "a trial of the program's libraries" : "a trial of the command's imports");
    Invocation invocation;
    for (const auto& name : request.removed_variables) invocation.variables[name] = std::nullopt;
    reporter.publish({.launch = {.rehearsal = command.python.empty() ? rehearse_loading(command, invocation)
                                                                     : rehearse_python(command, plan, invocation)}});
  };
  return {.name = "rehearsal", .collect = collect, .starts_programs = true, .sharing = Sharing::by_software};
}

}  // namespace gpuready
