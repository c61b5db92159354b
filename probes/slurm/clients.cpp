#include "probes/slurm/clients.hpp"

#include <unistd.h>

#include "base/files.hpp"

namespace gpuready {

Completion run_slurm(Strings command, const std::string& input, std::optional<std::chrono::milliseconds> deadline) {
  const char* path = std::getenv("PATH");
  Invocation invocation{.command = std::move(command), .input = input, .deadline = deadline};
  const auto program = Files().find_program(invocation.command[0], path == nullptr ? "" : path);
  if (!program) return {.status = 127, .errors = invocation.command[0] + " is not on PATH"};
  invocation.command[0] = *program;
  // These would filter or reshape the answer, or the request, without a word. Who pays is the user's to say.
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(before(*entry, "="));
    const auto tool = before(name, "_");
    if (tool == "SINFO" || tool == "SCONTROL" || tool == "SQUEUE" || tool == "SCANCEL" ||
        (tool == "SBATCH" && name != "SBATCH_ACCOUNT" && name != "SBATCH_QOS" && name != "SBATCH_RESERVATION"))
      invocation.variables[name] = std::nullopt;
  }
  auto completion = run_program(invocation);
  return completion ? std::move(*completion) : Completion{.status = 127, .errors = completion.error()};
}

}  // namespace gpuready
