// Software against each kind of GPU that the cluster has.
#include <ranges>
#include <utility>

#include "base/lists.hpp"
#include "judge/rules.hpp"

namespace gpuready {
namespace {

using Offers = std::vector<Offer>;

void mark(const Context& context, Offers& offers) {
  std::map<std::string, Report> verdicts;
  for (auto& offer : offers) {
    std::vector<bool> outcomes;
    for (const auto& gpu : offer.models) {
      const auto [entry, is_new] = verdicts.try_emplace(gpu.key());
      auto& verdict = entry->second;
      if (is_new) verdict = judge_software(context, {.source = GpuSource::cluster, .gpus = {gpu}});
      add_once(outcomes, verdict.status() != Status::fail);
      for (const auto& column : verdict.columns) {
        auto& cell = offer.cells.try_emplace(column.package, column.cells.front()).first->second;
        if (cell != column.cells.front()) cell = Cell::unknown;
      }
    }
    if (outcomes.size() == 1) offer.runs = outcomes.front();
  }
}

bool has_software_for(const Context& context, const Offer& offer) {
  return std::ranges::any_of(subjects_of(context), [&](const Subject& subject) {
    return !offer.models.empty() && subject.package.runs_on(vendor_named(offer.models.front().vendor).backend);
  });
}

// With a free choice, another vendor's partitions need no explaining. Software for none is told of one vendor's.
Offers worth_explaining(const Context& context, const Offers& offers) {
  auto own = filtered(offers, [&](const Offer& offer) { return has_software_for(context, offer); });
  for (const auto& vendor : vendors()) {
    if (own.empty())
      own = filtered(offers, [&](const Offer& offer) { return contains(offer.models, vendor.id, &GpuKind::vendor); });
  }
  return own;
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
                                                  listed(mapped(offer.models, &GpuKind::text))),
      .fixes = {command(ask), advice(formatted("If you know, put it in the configuration: {} = \"MODEL\"", setting))},
      .cause = name};
}

// Where a request has failed, what else the cluster has.
Offers working_elsewhere(const Context& context) {
  const Question anywhere{.site = context.question.site, .is_choosing = true, .driver = context.question.driver};
  auto offers = destination_of(context.seen, anywhere).offers;
  mark(context, offers);
  return filtered(offers, [](const Offer& offer) { return offer.runs == true; });
}

// Those that have a verdict, each once.
std::vector<GpuKind> judged_gpus(const Offers& offers) {
  std::vector<GpuKind> gpus;
  for (const auto& offer : filtered(offers, [](const Offer& one) { return one.runs.has_value(); })) {
    for (const auto& gpu : offer.models) {
      if (!contains(gpus, gpu.key(), &GpuKind::key)) gpus.push_back(gpu);
    }
  }
  return gpus;
}

// The failures that another GPU would not have.
std::vector<Finding*> failures_by_gpu(const Context& context, Findings& findings) {
  const auto anywhere = judge_software(context, {.source = GpuSource::none, .is_wanted = true}).findings;
  std::vector<Finding*> failures;
  for (auto& finding : findings) {
    const auto is_same = [&](const Finding& other) {
      return other.code == finding.code && other.subject == finding.subject;
    };
    if (finding.status == Status::fail && std::ranges::none_of(anywhere, is_same)) failures.push_back(&finding);
  }
  return failures;
}

}  // namespace

// Each type once.
std::string offers_text(const Offers& offers) {
  Strings labels;
  for (const auto& offer : offers) add_once(labels, offer.label());
  return listed(labels, 8);
}

Fixes ways_to_ask(const Offers& offers) {
  return mapped(offers | std::views::take(4), [](const Offer& offer) { return advice("Ask for " + offer.request); });
}

Report judge_offers(const Context& context) {
  auto destination = context.destination;
  auto& offers = destination.offers;
  const bool is_free = destination.is_free_choice;
  const bool has_software = context.seen.has_package(
      [](const Package& package) { return package.role == Role::framework || package.uses_accelerator(); });
  if (has_software) mark(context, offers);
  const auto good = filtered(offers, [](const Offer& offer) { return offer.runs == true; });
  const auto bad = filtered(offers, [](const Offer& offer) { return offer.runs == false; });
  destination.gpus = judged_gpus(is_free ? worth_explaining(context, offers) : offers);

  auto report = judge_software(context, destination);
  const auto ways = ways_to_ask(!good.empty() || bad.empty() ? good : working_elsewhere(context));
  const auto failures = failures_by_gpu(context, report.findings);
  for (auto* failure : failures) failure->status = is_free && bad.size() < offers.size() ? Status::warn : Status::fail;
  if (!failures.empty() && !ways.empty()) {
    auto& fixes = failures.front()->fixes;
    fixes.insert(is_free ? fixes.begin() : fixes.end(), ways.front());
  }

  Findings own;
  // `job` has made the choice itself.
  if (is_free && !good.empty() && !bad.empty() && context.question.purpose != Purpose::job) {
    own.push_back({.code = "some-gpus-only",
                   .status = Status::warn,
                   .subject = "the cluster",
                   .summary = formatted("this software runs on {}, and not on {}", offers_text(good), offers_text(bad)),
                   .fixes = ways});
  }
  for (const auto& offer : offers) {
    if (has_software && !offer.runs) own.push_back(unsettled(offer));
  }
  report.findings.insert(report.findings.begin(), own.begin(), own.end());
  report.destination = std::move(destination);
  return report;
}

}  // namespace gpuready
