#include "cli/console.hpp"

#include <cstdlib>
#include <memory>
#include <system_error>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/secrets.hpp"
#include "base/watchdog.hpp"

namespace gpuready {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

bool is_terminal(int descriptor) { return isatty(descriptor) == 1 && variable("TERM") != "dumb"; }

}  // namespace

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

Order order_for(const Options& options, Purpose purpose, Wanted wanted) {
  Order order{
      .question = options.question,
      .request = request_from_here(),
      .wanted = wanted,
      .timeout = options.timeout,
      .started = options.started,
      .show_progress = [line = std::make_shared<ProgressLine>()](const std::string& text) { line->show(text); }};
  order.question.purpose = purpose;
  order.wanted.frameworks = options.deep;
  order.request.targets = options.operands;
  order.request.use_cache = options.use_cache;
  order.request.profile = options.question.site.profile;
  return order;
}

ProgressLine::~ProgressLine() { show(""); }

void ProgressLine::show(const std::string& text) {
  if (std::exchange(shown_, text) == text) return;
  if (is_terminal(STDERR_FILENO)) {
    write_all(STDERR_FILENO,
              std::string(erase_line) +
                  (text.empty() ? "" : printable("gpuready: " + without_secrets(text)).substr(0, page_columns - 1)));
  } else if (is_logged_ && !text.empty()) {
    complain(text);
  }
}

void complain_of_inputs(const Report& report) {
  for (const auto& finding : report.findings) {
    if (finding.code != "input-unreadable") continue;
    const auto meant = Files().exists(finding.subject) ? std::nullopt : nearest_command(finding.subject);
    complain(finding.summary + (meant && meant != finding.subject ? ". The nearest command is " + *meant : ""));
  }
}

ExitCode refuse_inputs(const Case& seen) {
  complain_of_inputs(judge_inspection(seen));
  return ExitCode::bad_call;
}

}  // namespace gpuready
