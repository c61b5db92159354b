// The streams of the process, and what each command does with them.
#pragma once

#include <unistd.h>

#include <span>

#include "base/process.hpp"
#include "cli/options.hpp"
#include "collect/probe.hpp"
#include "engine/observe.hpp"
#include "render/text.hpp"

namespace gpuready {

// One line on stderr.
void complain(std::string_view message);
// The same, for a call that is wrong.
ExitCode refuse(std::string_view message);

// Writes the report to stdout. Returns `code`, or bad_call if the report could not be written.
ExitCode print(std::string_view report, ExitCode code = ExitCode::fine);

TextOptions text_options(const Options& options, int descriptor = STDOUT_FILENO);

// For the TARGETs that were named, with a progress line if the probes are slow and stderr is a terminal.
Order order_for(const Options& options, Purpose purpose, Wanted wanted = {});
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

  // An empty text takes the line away.
  void show(const std::string& text);

 private:
  bool is_logged_;
  std::string shown_;
};

// Says on stderr which of the named inputs could not be used.
void complain_of_inputs(const Report& report);

// The same, where no more can be done.
ExitCode refuse_inputs(const Case& seen);

}  // namespace gpuready
