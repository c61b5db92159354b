// Software against each kind of GPU that the cluster has.
#include <utility>

#include "base/lists.hpp"
#include "base/spelling.hpp"
#include "model/offers.hpp"
#include "rules/rules.hpp"

namespace gpuready {
namespace {

using Offers = std::vector<Offer>;

void mark(const Case& context, Offers& offers) {
  std::map<std::string, Report> verdicts;
  for (auto& offer : offers) {
    std::vector<bool> outcomes;
    for (const auto& gpu : offer.models) {
      const auto [entry, is_new] = verdicts.try_emplace(gpu.key());
      auto& verdict = entry->second;
      if (is_new) verdict = judge_software(context, {.source = TargetSource::cluster, .gpus = {gpu}});
      add_once(outcomes, verdict.status() != Status::fail);
      for (const auto& column : verdict.columns) {
        auto& cell = offer.cells.try_emplace(column.package, column.cells.front()).first->second;
        if (cell != column.cells.front()) cell = Cell::unknown;
      }
    }
    if (outcomes.size() == 1) offer.runs = outcomes.front();
  }
}

bool has_software_for(const Case& context, const Offer& offer) {
  return std::ranges::any_of(subjects_of(context), [&](const Subject& subject) {
    return !offer.models.empty() && subject.package.runs_on(names_of(offer.models.front().vendor).backend);
  });
}

// With a free choice, another vendor's partitions need no explaining. Software for none is told of one vendor's.
Offers worth_explaining(const Case& context, const Offers& offers) {
  auto own = filtered(offers, [&](const Offer& offer) { return has_software_for(context, offer); });
  for (const auto vendor : {Vendor::nvidia, Vendor::amd, Vendor::intel, Vendor::habana}) {
    if (own.empty())
      own = filtered(offers, [&](const Offer& offer) { return contains(offer.models, vendor, &GpuTarget::vendor); });
  }
  return own;
}

// Each type once.
std::string offers_text(const Offers& offers) {
  Strings labels;
  for (const auto& offer : offers) add_once(labels, offer.label());
  return listed(labels, 8);
}

Finding unsettled(const Offer& offer) {
  const auto name = offer.type.empty() ? "the untyped GPU of " + offer.partition : "the type " + offer.type;
  const auto ask = "gpuready survey --partition " + shell_word(offer.partition);
  const auto setting = offer.type.empty() ? formatted("partitions.\"{}\".gpu", offer.partition)
                                          : formatted("labels.\"{}\".gpu", offer.type);
  return {
      .code = "gpu-ambiguous",
      .status = Status::not_checked,
      .subject = offer.type.empty() ? offer.partition : offer.type,
      .summary = offer.models.empty() ? formatted("nothing tells which model {} is", name)
                                      : formatted("{} may be {}, and the software runs on only some", name,
                                                  listed(mapped(offer.models, &GpuTarget::text))),
      .fixes = {command(ask), advice(formatted("If you know, put it in the configuration: {} = \"MODEL\"", setting))},
      .cause = name};
}

Fixes ways_to_ask(const Case& context, const Offers& good) {
  Fixes fixes;
  for (const auto& offer : good) {
    if (fixes.size() < 4) fixes.push_back(advice("Ask for " + request_text(offer, context.question.site)));
  }
  return fixes;
}

// Where a request has failed, what else the cluster has.
Offers working_elsewhere(const Case& context) {
  const Question anywhere{.site = context.question.site, .is_choosing = true, .driver = context.question.driver};
  auto offers = choose_targets(context.snapshot, anywhere).offers;
  mark(context, offers);
  return filtered(offers, [](const Offer& offer) { return offer.runs == true; });
}

}  // namespace

void judge_offers(const Case& context, Report& report) {
  auto& offers = report.targets.offers;
  const bool has_software = std::ranges::any_of(subjects_of(context), [](const Subject& subject) {
    return subject.package.role == Role::framework || subject.package.uses_accelerator();
  });
  if (has_software) mark(context, offers);
  const auto good = filtered(offers, [](const Offer& offer) { return offer.runs == true; });
  const auto bad = filtered(offers, [](const Offer& offer) { return offer.runs == false; });

  const bool is_free = context.targets.is_free_choice;
  for (const auto& offer : is_free ? worth_explaining(context, offers) : offers) {
    for (const auto& gpu : offer.runs ? offer.models : std::vector<GpuTarget>{}) {
      if (!contains(report.targets.gpus, gpu.key(), &GpuTarget::key)) report.targets.gpus.push_back(gpu);
    }
  }
  auto verdict = judge_software(context, report.targets);
  const auto anywhere = judge_software(context, {.source = TargetSource::none, .is_wanted = true}).findings;
  const auto ways = ways_to_ask(context, !good.empty() || bad.empty() ? good : working_elsewhere(context));
  bool is_told = false;
  for (auto& finding : verdict.findings) {
    const auto is_same = [&](const Finding& other) {
      return other.code == finding.code && other.subject == finding.subject;
    };
    if (finding.status != Status::fail || std::ranges::any_of(anywhere, is_same)) continue;
    if (is_free && bad.size() < offers.size()) finding.status = Status::warn;
    if (!ways.empty() && !std::exchange(is_told, true))
      finding.fixes.insert(is_free ? finding.fixes.begin() : finding.fixes.end(), ways.front());
  }
  if (is_free && !good.empty() && !bad.empty()) {
    report.findings.push_back(
        {.code = "some-gpus-only",
         .status = Status::warn,
         .subject = "the cluster",
         .summary = formatted("this software runs on {}, and not on {}", offers_text(good), offers_text(bad)),
         .fixes = ways});
  }
  for (const auto& offer : offers) {
    if (has_software && !offer.runs) report.findings.push_back(unsettled(offer));
  }
  report.columns = std::move(verdict.columns);
  append(report.findings, verdict.findings);
}

void judge_cluster(const Case& context, Report& report) {
  const auto& seen = context.snapshot.cluster;
  const auto& question = context.question;
  const bool is_needed = !question.partitions.empty() || (context.snapshot.script && !question.is_choosing);
  if (seen && seen->is(Absence::failed)) {
    report.findings.push_back({.code = "cluster-unknown",
                               .status = Status::not_checked,
                               .owner = Owner::node,
                               .subject = "slurm",
                               .summary = "Slurm did not answer, so its partitions and GPU types are unknown",
                               .evidence = {"sinfo said: " + seen->why().detail},
                               .fixes = {advice("Try again later, or name the GPU with --gpu.")}});
  } else if (is_needed && cluster_of(context.snapshot) == nullptr &&
             !context.snapshot.interruptions.contains("slurm")) {
    report.findings.push_back({.code = "cluster-unknown",
                               .status = Status::not_checked,
                               .subject = "slurm",
                               .summary = "there is no Slurm here, so partitions, GPU types and limits are unknown",
                               .fixes = {advice("Run this on the cluster's login node.")}});
  }
  const auto* cluster = cluster_of(context.snapshot);
  if (cluster == nullptr || (context.snapshot.script && !question.is_choosing)) return;
  const auto names = mapped(cluster->partitions, &Partition::name);
  for (const auto& name : question.partitions) {
    if (contains(names, name)) continue;
    const auto meant = nearest(name, names);
    report.findings.push_back({.code = "partition-unknown",
                               .status = Status::fail,
                               .subject = name,
                               .summary = formatted("there is no partition {}", shell_word(name)),
                               .evidence = {formatted("There are {}.", listed(names, 20))},
                               .fixes = {advice(meant ? "Use --partition=" + *meant : "Name one of those.")}});
  }
  if (context.targets.source != TargetSource::none || contains(report.findings, "partition-unknown", &Finding::code))
    return;
  const auto place = question.partitions.empty() ? "the cluster" : listed(question.partitions);
  const Question anywhere{.site = question.site, .is_choosing = true};
  const auto all = choose_targets(context.snapshot, anywhere).offers;
  Finding finding{.code = "partition-has-no-gpu",
                  .status = Status::warn,
                  .subject = place,
                  .summary = place + " has no GPUs",
                  .fixes = ways_to_ask(context, all)};
  if (!question.gpus.empty()) {
    finding.code = "gpu-type-unknown";
    finding.status = Status::fail;
    finding.summary = formatted("{} has no {}", place, listed(mapped(question.gpus, shell_word)));
    if (!all.empty()) finding.evidence = {formatted("The cluster has {}.", offers_text(all))};
  }
  if (finding.fixes.empty()) finding.fixes = {advice("Ask the admins how GPUs are requested here.")};
  if (!question.is_choosing || !question.gpus.empty()) report.findings.push_back(std::move(finding));
}

}  // namespace gpuready
