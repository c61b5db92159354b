#include "base/lists.hpp"
#include "render/text.hpp"

namespace gpuready {

std::pair<std::string_view, Style> label_of(Status status) {
  switch (status) {
    case Status::fail:
      return {"FAIL", Style::red};
    case Status::warn:
      return {"WARN", Style::yellow};
    case Status::not_checked:
      return {"NOT CHECKED", Style::blue};
    default:
      return {"PASS", Style::green};
  }
}

void write_findings(Layout& layout, const Findings& findings, bool verbose) {
  constexpr std::string_view margin = "      ";
  layout.blank_line();
  for (const auto& finding : findings) {
    // The command line has said it, on stderr.
    if (finding.code == "input-unreadable") continue;
    const auto [label, style] = label_of(finding.status);
    layout.paragraph(formatted("{}  ", label), finding.code.name() + "  " + finding.headline(), style, margin.size());
    if (finding.status == Status::pass && !verbose) continue;
    for (const auto& line : finding.evidence) layout.paragraph(margin, line);
    if (finding.owner == Owner::node && finding.status >= Status::warn)
      layout.paragraph(margin, "This is the node's problem, not your software's.");
    for (const auto& fix : finding.fixes) {
      const auto lead = formatted("{}{}", margin, &fix == finding.fixes.data() ? "Fix  " : "Or   ");
      if (fix.is_command()) {
        layout.command(lead, fix.wording());
      } else {
        layout.paragraph(lead, fix.wording());
      }
    }
    if (finding.status != Status::pass) layout.blank_line();
  }
}

void write_result(Layout& layout, const Report& report) {
  Strings counts;
  for (const auto& [status, noun] : {std::pair(Status::fail, "failure"), std::pair(Status::warn, "warning")}) {
    const auto count = static_cast<std::size_t>(std::ranges::count(report.findings, status, &Finding::status));
    if (count > 0) counts.push_back(counted(count, noun));
  }
  if (const auto count = std::ranges::count(report.findings, Status::not_checked, &Finding::status); count > 0)
    counts.push_back(formatted("{} not checked", count));
  layout.blank_line();
  if (counts.empty() && has_code(report.findings, "no-gpu-software") && report.columns.empty())
    return layout.fact("Result", "nothing failed, but there was no GPU software to check");
  if (counts.empty()) return layout.fact("Result", "all checks passed");
  const auto code = report.findings.front().code.name();
  layout.fact("Result", join(counts, ", ") +
                            (contains(all_pages(), code, &Page::code) ? ". For more: gpuready explain " + code : ""));
}

}  // namespace gpuready
