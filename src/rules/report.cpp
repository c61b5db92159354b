#include "rules/report.hpp"

#include <span>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "model/placement.hpp"
#include "rules/rules.hpp"

namespace gpuready {
namespace {

void judge_all_software(const Case& context, Report& report) {
  if (context.targets.source == TargetSource::cluster) return judge_offers(context, report);
  auto verdict = judge_software(context, context.targets);
  report.columns = std::move(verdict.columns);
  append(report.findings, verdict.findings);
}

std::string place_of(const Case& context, const Software& software) {
  const auto& script = context.snapshot.script;
  const auto starts_it = [&](const SoftwareStart& one) { return contains(one.targets, software.target); };
  const auto* launch = script ? find_by(script->launches, true, starts_it) : nullptr;
  // Programs that share a setting share a launch, and that has the line of the last.
  const bool has_line =
      launch != nullptr && launch->targets.size() == 1 && std::ranges::count_if(script->launches, starts_it) == 1;
  return formatted("That is in {}{}.", software.target,
                   has_line ? formatted(", which line {} starts", launch->line) : "");
}

// A rule may look at what those before it found.
constexpr std::array check_rules{judge_inputs,     judge_workers,    judge_cuda_driver,  judge_libcuda_overrides,
                                 judge_level_zero, judge_rocm,       judge_gaudi,        judge_matmul,
                                 judge_health,     judge_grant,      judge_locality,     judge_presence,
                                 judge_cluster,    judge_records,    judge_all_software, judge_storage,
                                 judge_frameworks, judge_script,     judge_gate,         judge_launch,
                                 judge_container,  judge_site_probes};

Report run_rules(std::span<void (*const)(const Case&, Report&)> rules, const Snapshot& snapshot,
                 const Question& question, Report report) {
  const Case context{snapshot, question, report.targets, report.devices};
  for (const auto rule : rules) rule(context, report);
  report.settle();
  apply_site_settings(question.site, report);
  return report;
}

}  // namespace

std::string Subject::title() const { return std::string(trim(package.name + " " + package.version)); }

const Package* Subject::base() const { return find_by(software.packages, package.extends, &Package::name); }

std::string Subject::shown(std::string_view path) const {
  auto tidy = tidy_path(path);
  if (environment() == nullptr) return tidy;
  for (const auto& folder : environment()->import_path) {
    if (is_under(tidy, folder) && is_under(folder, environment()->prefix))
      return std::string(relative_to(tidy, folder));
  }
  return tidy;
}

Finding about(const Subject& subject, const char* code, Status status, std::string summary, Strings evidence,
              Fixes fixes) {
  return {.code = code,
          .status = status,
          .subject = subject.package.name,
          .summary = std::move(summary),
          .evidence = std::move(evidence),
          .fixes = std::move(fixes)};
}

std::span<const Software> Case::software() const {
  if (only != nullptr) return {only, 1};
  return snapshot.software ? std::span(snapshot.software->targets) : std::span<const Software>{};
}

std::vector<Subject> subjects_of(const Case& context) {
  std::vector<Subject> subjects;
  for (const auto& software : context.software()) {
    for (const auto& package : software.packages) subjects.push_back({context, software, package});
  }
  return subjects;
}

Status Report::status() const {
  Status worst = Status::pass;
  for (const auto& finding : findings) worst = std::max(worst, finding.status);
  return worst;
}

ExitCode Report::exit_code(bool strict) const {
  if (contains(findings, "input-unreadable", &Finding::code)) return ExitCode::bad_call;
  if (std::ranges::any_of(findings, &Finding::is_node_fault)) return ExitCode::node_fault;
  return status() == Status::fail || (strict && status() != Status::pass) ? ExitCode::will_fail : ExitCode::fine;
}

void Report::settle() {
  std::ranges::stable_sort(findings, std::greater{}, &Finding::status);
  Findings told;
  std::map<std::pair<std::string, std::string>, std::pair<std::size_t, Strings>> by_cause;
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

void Report::absorb(const Report& other) {
  append(findings, other.findings);
  std::ranges::stable_sort(findings, std::greater{}, &Finding::status);
  const auto cells_for = [&](const Column& column) {
    return mapped(targets.gpus, [&](const GpuTarget& gpu) {
      const auto* same = find_by(other.targets.gpus, gpu.name, &GpuTarget::name);
      return same == nullptr ? Cell::unknown : column.cells.at(same - other.targets.gpus.data());
    });
  };
  for (const auto& column : other.columns) columns.push_back({column.package, cells_for(column)});
  for (const auto& offer : other.targets.offers) {
    auto* own = find_by(targets.offers, true, [&](const Offer& one) {
      return std::tie(one.partition, one.type, one.feature) == std::tie(offer.partition, offer.type, offer.feature);
    });
    if (own == nullptr) {
      targets.offers.push_back(offer);
      continue;
    }
    if (own->runs != false && offer.runs != true) own->runs = offer.runs;
    for (const auto& [package, cell] : offer.cells) {
      auto& kept = own->cells.try_emplace(package, cell).first->second;
      kept = std::max(kept, cell);
    }
  }
}

Report judge(const Snapshot& snapshot, const Question& question) {
  return run_rules(check_rules, snapshot, question,
                   {.targets = choose_targets(snapshot, question), .devices = visible_devices(snapshot)});
}

Report judge_software(const Case& context, const Targets& targets) {
  Report report;
  // Two TARGETs may have packages of one name, and the faults of one say nothing of the other.
  const auto all = context.software();
  for (std::size_t index = 0; index < std::max<std::size_t>(all.size(), 1); ++index) {
    const Case narrowed{context.snapshot, context.question, targets, context.devices,
                        all.empty() ? nullptr : &all[index]};
    Report own;
    for (const auto rule : {judge_environments, judge_loading, judge_builds, judge_device_code}) rule(narrowed, own);
    for (auto& finding : own.findings) {
      finding.is_about_software = true;
      if (all.size() > 1 && all[index].environment && finding.status >= Status::warn)
        finding.evidence.push_back(place_of(context, all[index]));
    }
    append(report.findings, own.findings);
    append(report.columns, own.columns);
  }
  if (!context.snapshot.script || !context.snapshot.script->is_uncertain) return report;
  for (auto& finding : report.findings) {
    if (finding.code != "library-missing" && finding.code != "library-shadowed" && finding.code != "library-too-old")
      continue;
    finding.status = Status::not_checked;
    finding.evidence.emplace_back("A line that was not followed may change that.");
  }
  return report;
}

Report judge_inspection(const Snapshot& snapshot) {
  return run_rules(std::array{judge_inputs, judge_workers}, snapshot, {}, {});
}

Report judge_devices(const Snapshot& snapshot, const Question& question) {
  constexpr std::array rules{judge_workers, judge_cuda_driver, judge_level_zero, judge_rocm,
                             judge_gaudi,   judge_matmul,      judge_health,     judge_grant};
  return run_rules(rules, snapshot, question,
                   {.targets = choose_targets(snapshot, question), .devices = visible_devices(snapshot)});
}

Report judge_map(const Snapshot& snapshot, const Question& question) {
  constexpr std::array rules{judge_workers, judge_cuda_driver, judge_level_zero, judge_rocm,
                             judge_gaudi,   judge_locality,    judge_ranks};
  auto listing = question;
  listing.expects_trials = false;
  auto report = run_rules(rules, snapshot, listing,
                          {.targets = choose_targets(snapshot, question), .devices = mapped_devices(snapshot)});
  // That a driver starts is not what was asked.
  std::erase_if(report.findings, [](const Finding& finding) {
    return finding.code == "driver-starts" || finding.code == "cuda-versions";
  });
  return report;
}

}  // namespace gpuready
