#include "base/lists.hpp"
#include "judge/rules.hpp"
#include "model/records.hpp"
#include "probes/slurm/rules/rules.hpp"

namespace gpuready {
namespace {

Finding judge_absence(const Visit& visit) {
  Finding finding{.code = "node-not-surveyed",
                  .status = Status::not_checked,
                  .owner = Owner::node,
                  .subject = visit.node,
                  .cause = formatted("{} {}", enum_name(visit.state), visit.detail)};
  if (visit.state == VisitState::unavailable) {
    finding.summary = formatted("{} takes no jobs: {}", visit.node, visit.detail);
    finding.fixes = {command("sinfo -R")};
    return finding;
  }
  finding.evidence = {visit.detail};
  if (visit.state == VisitState::refused) {
    finding.owner = Owner::user;
    finding.summary = formatted("Slurm refused the job for {}", visit.node);
    finding.fixes = {advice("Give what the site requires with --account, --qos or --reservation.")};
  } else if (visit.record) {
    finding.summary =
        formatted("{} has an {} CPU, on which this gpuready cannot run", visit.node, visit.record->machine);
    finding.fixes = {advice("Run the build for that CPU in a job there, which adds the node to your profile.")};
  } else {
    finding.code = "node-never-answered";
    const bool started = visit.state == VisitState::silent;
    finding.status = started ? Status::warn : Status::not_checked;
    finding.summary = formatted("{} never answered: its job {}", visit.node,
                                started ? "wrote no report" : "had not started by the time limit");
    finding.fixes = {
        advice(started ? "See whether the node can reach your home folder and gpuready; if not, tell the admins."
                       : "Allow longer with --timeout, or try when the cluster is less busy.")};
  }
  return finding;
}

void judge_answer(const Visit& visit, Findings& findings) {
  bool is_fine = true;
  for (const auto& stated : visit.findings) {
    auto finding = finding_of(stated);
    // The survey's job has one core on purpose.
    if (finding.status == Status::pass || finding.code.is_among({"cores-far", "cores-too-few"})) continue;
    is_fine = false;
    finding.cause = finding.summary;
    finding.subject = visit.node;
    finding.summary = visit.node + ": " + finding.summary;
    findings.push_back(std::move(finding));
  }
  for (const auto request : words(visit.gres, ",")) {
    const auto named = split(request, ':').size() == 3 ? gpus_named(split(request, ':')[1]) : std::vector<GpuKind>{};
    const auto is_named = [&](const GpuKind& gpu) { return contains(named, gpu.kind(), &GpuKind::kind); };
    if (named.empty() || visit.record->gpus.empty() || std::ranges::any_of(gpus_of(*visit.record), is_named)) continue;
    findings.push_back({.code = "gres-mislabelled",
                        .status = Status::warn,
                        .owner = Owner::node,
                        .subject = visit.node,
                        .summary = formatted("{}: Slurm offers {}, and the node has {}", visit.node, request,
                                             gpus_text(*visit.record)),
                        .fixes = {advice("Tell the admins. Later checks go by what was measured.")}});
  }
  if (is_fine)
    findings.push_back({.code = "node-works",
                        .owner = Owner::node,
                        .subject = visit.node,
                        .summary = formatted("{}: {}", visit.node, gpus_text(*visit.record))});
}

// Nodes of one partition, or with one model of GPU, are expected to be alike.
void judge_drift(const std::vector<Visit>& visits, const char* what, std::string (*value_of)(const NodeRecord&),
                 Findings& findings) {
  std::map<std::string, std::map<std::string, Strings>> families;
  for (const auto& visit : visits) {
    if (visit.state != VisitState::answered || value_of(*visit.record).empty()) continue;
    const auto& gpus = visit.record->gpus;
    const auto vendor = gpus.empty() ? "" : formatted("|{}", gpus.front().vendor);
    families["the partition " + visit.partition + vendor][value_of(*visit.record)].push_back(visit.node);
    if (!gpus.empty()) families["the nodes with " + gpus.front().name][value_of(*visit.record)].push_back(visit.node);
  }
  for (const auto& [family, values] : families) {
    const auto lines =
        mapped(values, [](const auto& value) { return formatted("{} on {}.", value.first, listed(value.second)); });
    if (values.size() < 2 || contains(findings, lines, &Finding::evidence)) continue;
    findings.push_back({.code = "version-drift",
                        .status = Status::warn,
                        .owner = Owner::node,
                        .subject = what,
                        .summary = formatted("the {} differs among {}", what, before(family, "|")),
                        .evidence = lines,
                        .fixes = {advice("Build for the oldest, or ask the admins to bring the nodes into step.")}});
  }
}

}  // namespace

Report judge_survey(const std::vector<Visit>& visits, const SiteSettings& site) {
  Report report;
  for (const auto& visit : visits) {
    if (visit.state == VisitState::answered) judge_answer(visit, report.findings);
    if (visit.state != VisitState::answered) report.findings.push_back(judge_absence(visit));
  }
  judge_drift(visits, "driver", drivers_text, report.findings);
  judge_drift(
      visits, "glibc", [](const NodeRecord& node) { return node.glibc ? node.glibc->text() : ""; }, report.findings);
  judge_drift(visits, "kernel", [](const NodeRecord& node) { return node.kernel; }, report.findings);
  std::set<std::string> broken;
  for (const auto& finding : report.findings) {
    if (finding.is_node_fault()) broken.insert(finding.subject);
  }
  if (!broken.empty()) {
    const Strings names(broken.begin(), broken.end());
    report.add(Finding{.code = "nodes-broken",
                       .status = Status::fail,
                       .owner = Owner::node,
                       .subject = "the cluster",
                       .summary = formatted("jobs would fail on {}", listed(names, 12)),
                       .fixes = {advice("Keep jobs off them with --exclude=" + shell_word(join(names, ",")))}});
  }
  settle(site, report);
  return report;
}

}  // namespace gpuready
