// The streams of the process, and what each command does with them.
#pragma once

#include <unistd.h>

#include <span>

#include "cli/options.hpp"
#include "collect/probe.hpp"
#include "render/text.hpp"

namespace gpuready {

// Empty if it is not set.
std::string variable(const char* name);

// One line on stderr.
void complain(std::string_view message);
// The same, for a call that is wrong.
ExitCode refuse(std::string_view message);

// Writes the report to stdout. Returns `code`, or bad_call if the report could not be written.
ExitCode print(std::string_view report, ExitCode code = ExitCode::fine);

TextOptions text_options(const Options& options, int descriptor = STDOUT_FILENO);

Request request_for(const Options& options);
// As text, Markdown or HTML.
std::string set_sheets(const std::vector<Sheet>& sheets, const Options& options);

// A line on a terminal's stderr that is rewritten, and gone at the end.
class ProgressLine {
 public:
  // Where stderr is no terminal, it prints each change if `is_logged`.
  explicit ProgressLine(bool is_logged = false) : is_logged_(is_logged) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine(ProgressLine&&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ProgressLine& operator=(ProgressLine&&) = delete;
  ~ProgressLine();

  void show(const std::string& text);

 private:
  bool is_logged_;
  std::string shown_;
};

// Runs probes into a snapshot, with a progress line if they are slow and stderr is a terminal.
void gather(std::span<const Probe> probes, const Request& request, std::chrono::milliseconds deadline,
            Snapshot& snapshot);

// Says on stderr which of the named inputs could not be used.
void complain_of_inputs(const Report& report);

}  // namespace gpuready
