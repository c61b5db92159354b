// The rules in their order. None sees what another has found.
#include "judge/rules.hpp"
#include "model/placement.hpp"

namespace gpuready {
namespace {

std::string place_of(const Launch& launch, const Software& software) {
  // Programs that share a setting share a launch, and that has the line of the last.
  const bool has_line = launch.line && launch.targets().size() == 1;
  return formatted("That is in {}{}.", software.target,
                   has_line ? formatted(", which line {} starts", *launch.line) : "");
}

void ask(Rule* rule, const Context& context, Findings& findings) {
  Findings own;
  if (rule != nullptr) rule(context, own);
  std::ranges::move(own, std::back_inserter(findings));
}

void ask_each(std::initializer_list<Rule*> rules, const Context& context, Findings& findings) {
  for (auto* rule : rules) ask(rule, context, findings);
}

// A fault in what the program may never load is no reason to refuse the job.
void soften_unsure(const Context& context, Findings& findings, std::vector<Column>& columns) {
  for (const auto& subject : subjects_of(context)) {
    const auto& package = subject.package;
    if (package.use == Use::surely) continue;
    for (auto& finding : findings) {
      if (finding.status != Status::fail || finding.subject != package.name) continue;
      finding.status = Status::warn;
      finding.evidence.push_back(formatted("The program may import {}, but is not sure to.", package.name));
    }
    if (auto* column = find_by(columns, package.name, &Column::package))
      std::ranges::replace(column->cells, Cell::fail, Cell::warn);
  }
}

// Two TARGETs may have packages of one name, and the faults of one say nothing of the other.
void add_software(const Context& context, bool is_among_others, Report& report) {
  Findings findings;
  ask_each({judge_environments, judge_loading, judge_builds, judge_imports}, context, findings);
  auto columns = judge_device_code(context, findings);
  soften_unsure(context, findings, columns);
  append(report.columns, columns);
  for (auto& finding : findings) {
    finding.harm = std::max(finding.harm, Harm::software);
    if (context.only == nullptr) continue;
    finding.where.image = context.only->image;
    if (is_among_others && context.only->environment && finding.status >= Status::warn)
      finding.evidence.push_back(place_of(context.launch, *context.only));
  }
  std::ranges::move(findings, std::back_inserter(report.findings));
}

void add_node_rules(const Context& context, Findings& findings) {
  ask_each({judge_inputs, judge_workers}, context, findings);
  for (const auto& vendor : vendors()) ask(vendor.rules, context, findings);
  if (context.question.purpose == Purpose::map) return ask_each({judge_locality, judge_ranks}, context, findings);
  ask_each({judge_matmul, context.scheduler().rules, judge_grant}, context, findings);
}

}  // namespace

Report judge_software(const Context& context, const Destination& destination) {
  Report report;
  const auto count = context.seen.software().size();
  for (const auto& launch : context.seen.launches) {
    for (const auto& software : launch.targets())
      add_software({context.seen, destination, context.devices, launch, &software}, count > 1, report);
  }
  if (count == 0) add_software({context.seen, destination, context.devices}, false, report);
  apply_doubts(context.seen, report.findings);
  return report;
}

Report judge(const Case& seen) {
  const auto purpose = seen.question.purpose;
  const auto destination = destination_of(seen, seen.question);
  Report report{.destination = destination,
                .devices = purpose == Purpose::map ? mapped_devices(seen) : visible_devices(seen)};
  const Context context{seen, destination, report.devices};
  auto& findings = report.findings;
  add_node_rules(context, findings);
  if (purpose != Purpose::map && purpose != Purpose::bench) {
    ask_each({judge_locality, judge_presence, judge_records}, context, findings);
    auto software =
        destination.source == GpuSource::cluster ? judge_offers(context) : judge_software(context, destination);
    if (destination.source == GpuSource::cluster) report.destination = std::move(software.destination);
    report.columns = std::move(software.columns);
    append(findings, software.findings);
    ask_each({judge_storage, judge_frameworks, judge_launch, judge_container, judge_site_probes}, context, findings);
    // They come first among findings that are as bad.
    Findings of_script;
    judge_script(context, of_script);
    findings.insert(findings.begin(), of_script.begin(), of_script.end());
  }
  settle(context, report);
  return report;
}

Report judge_inspection(const Case& seen) {
  Report report;
  ask_each({judge_inputs, judge_workers}, {seen, report.destination, report.devices}, report.findings);
  settle(SiteSettings{}, report);
  return report;
}

}  // namespace gpuready
