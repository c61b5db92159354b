#include "judge/rules.hpp"

namespace gpuready {

Report judge_comparison(const Comparison& comparison, const std::vector<Difference>& differences,
                        const std::vector<BadPath>& unreadable) {
  constexpr std::size_t most_lines = 8;
  Report report;
  std::map<std::vector<std::size_t>, Strings> odd_ones;
  for (const auto& [path, reason] : unreadable)
    report.add(unreadable_input(path, reason, "Save it again with gpuready check --save."));
  for (const auto& difference : differences) {
    const auto& [trait, variants] = difference;
    Finding finding{.code = "reports-differ",
                    .status = Status::warn,
                    .subject = trait,
                    .fixes = {advice("If only some of them work, start with this difference.")}};
    if (comparison.size() == 2) {
      finding.summary = formatted("{}: {}", trait, change_text(difference));
      report.findings.push_back(std::move(finding));
      continue;
    }
    const auto value_of = [](const Variant& variant) { return variant.value.value_or("(none)"); };
    if (variants.front().reports.size() * 2 > comparison.size()) {
      for (const auto& variant : std::span(variants).subspan(1))
        odd_ones[variant.reports].push_back(
            formatted("{}: {}, where most have {}", trait, value_of(variant), value_of(variants.front())));
      continue;
    }
    finding.summary = formatted("{}: {} different values", trait, variants.size());
    for (const auto& variant : std::span(variants).first(std::min(variants.size(), most_lines)))
      finding.evidence.push_back(formatted("{}: {}", comparison.names_of(variant), value_of(variant)));
    report.findings.push_back(std::move(finding));
  }
  // One wrong package brings a dozen others with it, so they are told by report.
  for (auto& [reports, lines] : odd_ones) {
    const auto names = comparison.names_of({.reports = reports});
    if (lines.size() > most_lines) {
      Strings rest;
      for (const auto& line : std::span(lines).subspan(most_lines - 1)) rest.emplace_back(before(line, ":"));
      lines.resize(most_lines - 1);
      lines.push_back("Also " + listed(rest, 12));
    }
    report.add(
        Finding{.code = "odd-one-out",
                .status = Status::warn,
                .subject = names,
                .summary = formatted("{} {} apart from the rest", names, reports.size() == 1 ? "stands" : "stand"),
                .evidence = lines,
                .fixes = {advice("If only these fail, start with these differences.")}});
  }
  if (differences.empty() && comparison.size() > 1)
    report.add(Finding{
        .code = "reports-alike",
        .subject = "the reports",
        .summary = formatted("the {} reports agree on the node, the software and the verdict", comparison.size())});
  return report;
}

}  // namespace gpuready
