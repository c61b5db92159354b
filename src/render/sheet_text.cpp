#include "render/text.hpp"

namespace gpuready {
namespace {

Style style_of_cell(std::string_view cell) {
  return cell == "ok" ? Style::green : cell == "FAIL" ? Style::red : cell == "no" ? Style::faint : Style::yellow;
}

}  // namespace

std::string sheet_text(const Sheet& sheet, TextOptions options) {
  Layout layout(options.colour);
  for (const auto& [name, value] : sheet.facts) layout.fact(name, value);
  if (const auto& [rows, fixed] = sheet.table; !rows.empty()) {
    const bool has_verdicts = fixed < rows.front().size();
    layout.table(rows, has_verdicts ? fixed : fixed - 1, has_verdicts ? style_of_cell : nullptr);
  }
  write_findings(layout, sheet.findings, options.verbose);
  if (!sheet.ticket.empty()) {
    layout.blank_line();
    layout.fact("For a ticket", sheet.ticket);
  }
  write_result(layout, {.findings = sheet.findings});
  return layout.text();
}

}  // namespace gpuready
