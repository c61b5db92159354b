// Reports about many nodes or many users.
#include "base/lists.hpp"
#include "model/records.hpp"
#include "render/text.hpp"

namespace gpuready {

std::string survey_text(const std::vector<Visit>& visits, const Report& report, const std::string& kept_in,
                        TextOptions options) {
  Layout layout(options.colour);
  std::map<Strings, Strings> alike;
  for (const auto& visit : visits) {
    if (const auto& node = visit.record; node && visit.state == VisitState::answered)
      alike[{visit.partition, gpus_text(*node), drivers_text(*node), node->glibc.value_or(Version()).text(),
             node->machine}]
          .push_back(visit.node);
  }
  std::vector<Strings> rows{{"nodes", "partition", "GPUs", "driver", "glibc", "CPU"}};
  for (const auto& [cells, nodes] : alike)
    append(rows.emplace_back(
               Strings{nodes.size() < 3 ? join(nodes, ",") : formatted("{} +{}", nodes[0], nodes.size() - 1)}),
           cells);
  if (rows.size() > 1) layout.table(rows, 1);
  write_findings(layout,
                 filtered(report.findings,
                          [&](const Finding& finding) { return finding.status != Status::pass || options.verbose; }),
                 options.verbose);
  layout.blank_line();
  layout.fact("Surveyed", formatted("{} of {}", std::ranges::count(visits, VisitState::answered, &Visit::state),
                                    counted(visits.size(), "node")));
  if (!kept_in.empty()) layout.fact("Profile", kept_in);
  write_result(layout, report);
  return layout.text();
}

std::string glance_text(const Comparison& comparison) {
  return join(mapped(comparison.outcomes(),
                     [](const Variant& outcome) { return formatted("{} {}", outcome.reports.size(), *outcome.value); }),
              ", ");
}

std::string comparison_text(const Comparison& comparison, const Report& report, TextOptions options) {
  Layout layout(options.colour);
  if (comparison.size() == 0) return "";
  layout.fact(counted(comparison.size(), "report"), glance_text(comparison));
  layout.blank_line();
  for (const auto& outcome : comparison.outcomes()) {
    if (outcome.value != "ready" || options.verbose)
      layout.paragraph("  ", formatted("{}: {}", *outcome.value, comparison.names_of(outcome, 30)), Style::plain, 6);
  }
  layout.blank_line();
  for (const auto& finding : report.findings) {
    if (finding.code == "input-unreadable") continue;
    layout.paragraph(finding.status == Status::pass  ? ""
                     : comparison.size() == 2        ? "CHANGED  "
                     : finding.code == "odd-one-out" ? "ODD      "
                                                     : "DIFFERS  ",
                     finding.headline(), Style::yellow);
    for (const auto& line : finding.evidence) layout.paragraph("         ", line, Style::plain, 11);
  }
  return std::string(layout.text().substr(0, layout.text().find_last_not_of('\n') + 1)) + "\n";
}

}  // namespace gpuready
