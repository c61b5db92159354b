// From what the rules found, each by itself, to what is told.
#include "judge/rules.hpp"

namespace gpuready {
namespace {

struct Explanation {
  Code cause;
  Code effect;
  // Of the effect. Empty for any.
  std::string_view subject;
};

constexpr std::array explanations{
    Explanation{"grant-not-visible", "no-visible-device"}, Explanation{"grant-not-visible", "visible-devices-misread"},
    Explanation{"grant-not-visible", "gpu-missing"}, Explanation{"visible-devices-misread", "gpus-unused", "the job"}};

void drop_explained(Findings& findings) {
  bool has_failed = false;
  std::erase_if(findings, [&](const Finding& finding) {
    if (finding.yields && has_failed) return true;
    has_failed = has_failed || finding.status == Status::fail;
    return false;
  });
  for (const auto& rule : explanations) {
    if (!has_code(findings, rule.cause)) continue;
    std::erase_if(findings, [&](const Finding& finding) {
      return finding.code == rule.effect && (rule.subject.empty() || finding.subject == rule.subject);
    });
  }
}

void lend_fixes(Findings& findings) {
  for (auto& finding : findings) {
    if (!finding.is_symptom || finding.status != Status::fail) continue;
    const auto* cause = find_by(findings, true, [&](const Finding& other) {
      return !other.is_symptom && other.subject == finding.subject &&
             (other.status == Status::fail || other.code == "cpu-only-build");
    });
    if (cause == nullptr) continue;
    finding.fixes = cause->fixes;
    finding.evidence.push_back(formatted("The cause is {}: {}.", cause->code, cause->summary));
  }
}

void fold(Findings& findings) {
  std::ranges::stable_sort(findings, std::greater{}, &Finding::status);
  Findings told;
  std::map<std::pair<Code, std::string>, std::pair<std::size_t, Strings>> by_cause;
  for (auto& finding : findings) {
    if (!finding.cause.empty()) {
      const auto [first, is_new] = by_cause.try_emplace({finding.code, finding.cause}, told.size(), Strings{});
      if (!is_new) {
        auto& [index, others] = first->second;
        if (finding.subject != told[index].subject) add_once(others, finding.subject);
        continue;
      }
    }
    told.push_back(std::move(finding));
  }
  for (const auto& [key, group] : by_cause) {
    if (!group.second.empty())
      told[group.first].evidence.push_back(formatted("The same goes for {}.", listed(group.second, 12)));
  }
  findings = std::move(told);
}

void apply_site_settings(const SiteSettings& site, Findings& findings) {
  Strings silenced_failures;
  std::erase_if(findings, [&](Finding& finding) {
    if (finding.owner == Owner::node && finding.status >= Status::warn && !site.support.empty())
      finding.fixes.push_back(advice("Send this report to " + site.support));
    const auto policy = site.findings.find(finding.code.name());
    if (policy == site.findings.end() || finding.code == "input-unreadable") return false;
    if (!policy->second.advice.empty() && finding.status != Status::pass)
      finding.fixes.insert(finding.fixes.begin(), advice(policy->second.advice));
    if (policy->second.is_silent && finding.status == Status::fail) add_once(silenced_failures, finding.code.name());
    return policy->second.is_silent;
  });
  if (silenced_failures.empty()) return;
  findings.push_back({.code = "failure-silenced",
                      .status = Status::not_checked,
                      .subject = "the configuration",
                      .summary = "the configuration silences " + listed(silenced_failures)});
  std::ranges::stable_sort(findings, std::greater{}, &Finding::status);
}

}  // namespace

void apply_doubts(const Case& seen, Findings& findings) {
  if (!seen.script || !seen.script->is_uncertain) return;
  for (auto& finding : findings) {
    if (!finding.code.is_among({"library-missing", "library-shadowed", "library-too-old", "module-missing"})) continue;
    finding.status = Status::not_checked;
    finding.evidence.emplace_back("A line that was not followed may change that.");
  }
}

void settle(const Context& context, Report& report) {
  drop_explained(report.findings);
  lend_fixes(report.findings);
  // That a driver starts is not what `map` was asked.
  if (context.question.purpose == Purpose::map)
    std::erase_if(report.findings, [](const Finding& finding) { return finding.code == "driver-starts"; });
  if (context.question.is_gate()) pass_through_gate(context, report);
  for (auto& finding : report.findings) {
    if (!finding.where.image.empty() && contains(finding.fixes, FixKind::install, &Fix::kind))
      finding.evidence.push_back(
          formatted("That is inside {}, so the fix belongs in its recipe.", finding.where.image));
  }
  settle(context.question.site, report);
}

void settle(const SiteSettings& site, Report& report) {
  fold(report.findings);
  apply_site_settings(site, report.findings);
}

}  // namespace gpuready
