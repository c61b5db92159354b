#pragma once

#include <chrono>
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
  // It is killed then. Unset, the caller should be a worker.
  std::optional<std::chrono::milliseconds> deadline;
  // It gets SIGXFSZ for writing more than this to any file, its output included.
  std::optional<std::size_t> largest_file_bytes;
};

struct Completion {
  // The exit status, or 128 plus the signal.
  int status = 0;
  // The first 256 MiB of each.
  std::string output;
  std::string errors;

  // The start of the last line on stderr.
  [[nodiscard]] std::string last_words() const;
};

// In a child that was just forked: it gets that signal when its parent ends, and leaves no core file in the user's
// folder.
void prepare_child(int parent, int signal_number);

// From waitpid's status: "signal 11 (Segmentation fault)", "exit status 1".
std::string ending_text(int status);

// As exec wants them, with a null at the end.
std::vector<char*> pointers_to(Strings& strings);

// Runs a program to its end. It is killed with its caller.
// The error says why it could not be started.
std::expected<Completion, std::string> run_program(const Invocation& invocation);

// One of this process's. Empty if it is not set.
std::string variable(const char* name);

}  // namespace gpuready
