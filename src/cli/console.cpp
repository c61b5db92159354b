#include "cli/console.hpp"

#include <cstdlib>
#include <system_error>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/secrets.hpp"
#include "base/watchdog.hpp"
#include "collect/supervisor.hpp"
#include "collect/variables.hpp"

namespace gpuready {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

bool is_terminal(int descriptor) { return isatty(descriptor) == 1 && variable("TERM") != "dumb"; }

}  // namespace

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void complain(std::string_view message) {
  write_all(STDERR_FILENO, formatted("gpuready: {}\n", printable(without_secrets(message))));
}

ExitCode print(std::string_view report, ExitCode code) {
  stop_watching();
  if (write_all(STDOUT_FILENO, report)) return code;
  complain("the report could not be written: " + std::generic_category().message(errno));
  return ExitCode::bad_call;
}

ExitCode refuse(std::string_view message) {
  complain(message);
  return ExitCode::bad_call;
}

TextOptions text_options(const Options& options, int descriptor) {
  return {.colour = is_terminal(descriptor) && variable("NO_COLOR").empty(), .verbose = options.verbose};
}

std::string set_sheets(const std::vector<Sheet>& sheets, const Options& options) {
  if (sheets.empty()) return "";
  if (options.format == Format::text)
    return join(mapped(sheets, [&](const Sheet& sheet) { return sheet_text(sheet, text_options(options)); }), "\n");
  return options.format == Format::html ? sheets_html(sheets) : sheets_markdown(sheets);
}

Request request_for(const Options& options) {
  return {.root = variable("GPUREADY_SYSROOT"),
          .variables = allowed_variables(),
          .targets = options.operands,
          .use_cache = options.use_cache,
          .profile = options.question.site.profile};
}

ProgressLine::~ProgressLine() {
  if (!shown_.empty() && is_terminal(STDERR_FILENO)) write_all(STDERR_FILENO, erase_line);
}

void ProgressLine::show(const std::string& text) {
  if (std::exchange(shown_, text) == text) return;
  if (is_terminal(STDERR_FILENO)) {
    write_all(STDERR_FILENO,
              std::string(erase_line) + printable("gpuready: " + without_secrets(text)).substr(0, page_columns - 1));
  } else if (is_logged_) {
    complain(text);
  }
}

void gather(std::span<const Probe> probes, const Request& request, std::chrono::milliseconds deadline,
            Snapshot& snapshot) {
  ProgressLine progress;
  const auto show = [&](const std::vector<Step>& steps, std::chrono::milliseconds elapsed) {
    progress.show(formatted("{:.1f} s, {}", std::chrono::duration<double>(elapsed).count(),
                            steps.empty() ? "waiting" : steps.front().call));
  };
  collect(probes, request, {.deadline = deadline, .on_slow = show}, snapshot);
}

void complain_of_inputs(const Report& report) {
  for (const auto& finding : report.findings) {
    if (finding.code != "input-unreadable") continue;
    const auto meant = Files().exists(finding.subject) ? std::nullopt : nearest_command(finding.subject);
    complain(finding.summary + (meant && meant != finding.subject ? ". The nearest command is " + *meant : ""));
  }
}

}  // namespace gpuready
