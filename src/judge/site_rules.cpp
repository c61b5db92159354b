// What a site's own probes add to a report.
#include "base/lists.hpp"
#include "judge/blame.hpp"
#include "judge/rules.hpp"

namespace gpuready {

Finding finding_of(const StatedFinding& stated) {
  return {.code = Code::stated(stated.code),
          .status = enum_named<Status>(stated.status).value_or(Status::not_checked),
          .owner = enum_named<Owner>(stated.owner).value_or(Owner::node),
          .subject = stated.subject,
          .summary = stated.summary,
          .evidence = stated.evidence,
          .fixes = mapped(stated.fixes, [&](const std::string& text) {
            return contains(stated.commands, text) ? command(text) : advice(text);
          })};
}

void judge_site_probes(const Context& context, Findings& findings) {
  const auto add_failure = [&](std::string_view name, const std::string& why) {
    add_if_any(findings, Finding{.code = "site-probe-failed",
                                 .status = Status::not_checked,
                                 .owner = Owner::node,
                                 .subject = std::string(name),
                                 .summary = formatted("the site's probe {} gave no answer: {}", name, trim(why)),
                                 .fixes = {advice("Tell the admins. It says nothing of your software.")}});
  };
  for (const auto& [probe, ending] : context.seen.node.interruptions) {
    if (ending.blame == Blame::site)
      add_failure(after(probe, ":"),
                  (ending.ending == Ending::timed_out ? "it did not finish in " : "it ended with ") + ending.detail);
  }
  for (const auto& [name, answer] : context.seen.node.site_probes) {
    if (!answer) add_failure(name, answer.why().detail);
    for (const auto& stated : answer.value.value_or(std::vector<StatedFinding>{})) {
      auto finding = finding_of(stated);
      // It can then never be taken for one of gpuready's own.
      if (!stated.code.starts_with("site-")) finding.code = Code::stated("site-" + stated.code);
      if (finding.subject.empty()) finding.subject = name;
      for (const auto& text : stated.commands) add_once(finding.fixes, command(text));
      if (finding.status >= Status::warn && finding.owner == Owner::node)
        append(finding.fixes, node_fixes(context, ""));
      if (finding.status >= Status::warn && finding.fixes.empty())
        finding.fixes = {advice("Ask the admins what to do.")};
      findings.push_back(std::move(finding));
    }
  }
}

}  // namespace gpuready
