// What a site adds to a report, and takes out of it.
#include "base/lists.hpp"
#include "rules/blame.hpp"
#include "rules/rules.hpp"

namespace gpuready {

Finding finding_of(const StatedFinding& stated) {
  return {.code = stated.code,
          .status = enum_named<Status>(stated.status).value_or(Status::not_checked),
          .owner = enum_named<Owner>(stated.owner).value_or(Owner::node),
          .subject = stated.subject,
          .summary = stated.summary,
          .evidence = stated.evidence,
          .fixes = mapped(stated.fixes,
                          [&](const std::string& text) { return Fix{text, contains(stated.commands, text)}; })};
}

void judge_site_probes(const Case& context, Report& report) {
  const auto add_failure = [&](std::string_view name, const std::string& why) {
    report.add(Finding{.code = "site-probe-failed",
                       .status = Status::not_checked,
                       .owner = Owner::node,
                       .subject = std::string(name),
                       .summary = formatted("the site's probe {} gave no answer: {}", name, trim(why)),
                       .fixes = {advice("Tell the admins. It says nothing of your software.")}});
  };
  for (const auto& [probe, ending] : context.snapshot.interruptions) {
    if (probe.starts_with("site:"))
      add_failure(after(probe, ":"),
                  (ending.ending == Ending::timed_out ? "it did not finish in " : "it ended with ") + ending.detail);
  }
  for (const auto& [name, answer] : context.snapshot.site_probes) {
    if (!answer) add_failure(name, answer.why().detail);
    for (const auto& stated : answer.value.value_or(std::vector<StatedFinding>{})) {
      auto finding = finding_of(stated);
      // It can then never be taken for one of gpuready's own.
      if (!finding.code.starts_with("site-")) finding.code.insert(0, "site-");
      if (finding.subject.empty()) finding.subject = name;
      for (const auto& text : stated.commands) add_once(finding.fixes, command(text));
      if (finding.status >= Status::warn && finding.owner == Owner::node)
        append(finding.fixes, node_fixes(context, ""));
      if (finding.status >= Status::warn && finding.fixes.empty())
        finding.fixes = {advice("Ask the admins what to do.")};
      report.findings.push_back(std::move(finding));
    }
  }
}

void apply_site_settings(const SiteSettings& site, Report& report) {
  Strings silenced_failures;
  std::erase_if(report.findings, [&](Finding& finding) {
    if (finding.owner == Owner::node && finding.status >= Status::warn && !site.support.empty())
      finding.fixes.push_back(advice("Send this report to " + site.support));
    const auto policy = site.findings.find(finding.code);
    if (policy == site.findings.end() || finding.code == "input-unreadable") return false;
    if (!policy->second.advice.empty() && finding.status != Status::pass)
      finding.fixes.insert(finding.fixes.begin(), advice(policy->second.advice));
    if (policy->second.is_silent && finding.status == Status::fail) add_once(silenced_failures, finding.code);
    return policy->second.is_silent;
  });
  if (silenced_failures.empty()) return;
  report.findings.push_back({.code = "failure-silenced",
                             .status = Status::not_checked,
                             .subject = "the configuration",
                             .summary = "the configuration silences " + listed(silenced_failures)});
  std::ranges::stable_sort(report.findings, std::greater{}, &Finding::status);
}

}  // namespace gpuready
