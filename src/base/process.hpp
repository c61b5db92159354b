#pragma once

#include <expected>
#include <map>
#include <optional>

#include "base/text.hpp"

namespace gpuready {

struct Invocation {
  // A path, then the arguments. No shell sees them.
  Strings command;
  // Changes to this process's variables. Nothing removes one.
  std::map<std::string, std::optional<std::string>> variables;
  std::string input;
};

struct Completion {
  // The exit status, or 128 plus the signal.
  int status = 0;
  // The first 256 MiB of each.
  std::string output;
  std::string errors;
};

// Runs a program to its end. It has no deadline, so call it from a worker: the program is killed with its caller.
// The error says why it could not be started.
std::expected<Completion, std::string> run_program(const Invocation& invocation);

}  // namespace gpuready
