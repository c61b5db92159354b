// Saved nodes and the profile: how old they are, and whether they could be read.
#include "base/lists.hpp"
#include "judge/rules.hpp"
#include "model/records.hpp"

namespace gpuready {

void judge_records(const Context& context, Findings& findings) {
  const auto& seen = context.seen;
  const auto today = seen.node.host ? seen.node.host->time : Timestamp{};
  for (const auto& node : context.question.nodes) {
    Finding finding{.code = "node-saved",
                    .subject = node.name,
                    .summary = formatted("{} ({}) is as it was saved on {}", node.name, gpus_text(node),
                                         node.taken.age_text(today))};
    if (node.fault) finding.evidence = {formatted("It was at fault then: {}.", *node.fault)};
    if (node.gpus.empty() || node.fault) {
      finding.status = node.fault ? Status::warn : Status::not_checked;
      finding.fixes = {advice(formatted("Save a report where a GPU works, as in: {} gpuready --save node.json",
                                        context.scheduler().start_with_gpu))};
    }
    findings.push_back(std::move(finding));
  }
  std::optional<Timestamp> oldest;
  Strings types;
  for (const auto& offer : context.destination.offers) {
    if (!offer.measured) continue;
    oldest = std::min(oldest.value_or(*offer.measured), *offer.measured);
    add_once(types, offer.label());
  }
  if (oldest) {
    add_if_any(findings, Finding{.code = "profile-used",
                                 .subject = "the cluster",
                                 .summary = formatted("{} as measured on {}; `gpuready survey` measures again",
                                                      listed(types), oldest->age_text(today))});
  }
  for (const auto& [path, reason] : seen.profile ? seen.profile->unreadable : std::vector<BadPath>{}) {
    add_if_any(
        findings,
        Finding{.code = "profile-unreadable",
                .status = Status::not_checked,
                .subject = path,
                .summary = formatted("{} {}, so it was left out", shell_word(path), reason),
                .fixes = {advice(formatted("Measure the cluster again with `gpuready survey`, or remove {}.",
                                           reason == "does not exist" ? "it from the configuration" : "the file"))},
                .cause = reason});
  }
}

}  // namespace gpuready
