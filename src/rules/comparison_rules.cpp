#include "base/lists.hpp"
#include "rules/rules.hpp"

namespace gpuready {

Report judge_comparison(const Comparison& comparison, const std::vector<Difference>& differences,
                        const std::vector<BadPath>& unreadable) {
  Report report;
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
    const bool has_majority = variants.front().reports.size() * 2 > comparison.size();
    if (has_majority) finding.code = "odd-one-out";
    finding.summary = has_majority ? formatted("{}: {} in {} of {}", trait, variants.front().value.value_or("(none)"),
                                               variants.front().reports.size(), comparison.size())
                                   : formatted("{}: {} different values", trait, variants.size());
    const auto odd = std::span(variants).subspan(has_majority ? 1 : 0);
    for (const auto& variant : odd.first(std::min<std::size_t>(odd.size(), 8)))
      finding.evidence.push_back(formatted("{}: {}", comparison.names_of(variant), variant.value.value_or("(none)")));
    if (odd.size() > 8) finding.evidence.push_back(formatted("There are {} more values.", odd.size() - 8));
    report.findings.push_back(std::move(finding));
  }
  if (differences.empty() && comparison.size() > 1)
    report.add(Finding{
        .code = "reports-alike",
        .subject = "the reports",
        .summary = formatted("the {} reports agree on the node, the software and the verdict", comparison.size())});
  return report;
}

}  // namespace gpuready
