#include "render/text.hpp"

namespace gpuready {
namespace {

std::pair<std::string_view, Style> label_of(Status status) {
  switch (status) {
    case Status::fail:
      return {"FAIL  ", Style::red};
    case Status::warn:
      return {"WARN  ", Style::yellow};
    case Status::not_checked:
      return {"NOT CHECKED  ", Style::blue};
    default:
      return {"PASS  ", Style::green};
  }
}

}  // namespace

void write_findings(Layout& layout, const Findings& findings, bool verbose) {
  constexpr std::string_view margin = "      ";
  layout.blank_line();
  for (const auto& finding : findings) {
    // The command line has said it, on stderr.
    if (finding.code == "input-unreadable") continue;
    const auto [label, style] = label_of(finding.status);
    layout.paragraph(label, finding.code + "  " + finding.summary, style, margin.size());
    if (finding.status == Status::pass && !verbose) continue;
    for (const auto& line : finding.evidence) layout.paragraph(margin, line);
    if (finding.owner == Owner::node && finding.status >= Status::warn)
      layout.paragraph(margin, "This is the node's problem, not your software's.");
    for (const auto& fix : finding.fixes) {
      const auto lead = formatted("{}{}", margin, &fix == finding.fixes.data() ? "Fix  " : "Or   ");
      if (fix.is_command) {
        layout.command(lead, fix.text);
      } else {
        layout.paragraph(lead, fix.text);
      }
    }
    if (finding.status != Status::pass) layout.blank_line();
  }
}

}  // namespace gpuready
