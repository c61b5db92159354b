#include "probes/slurm/rules/job_rules.hpp"

#include "base/lists.hpp"
#include "model/gpu_labels.hpp"
#include "probes/slurm/rules/rules.hpp"
#include "shell/syntax.hpp"

namespace gpuready {
namespace {

// Without Slurm, the options are taken at their word.
std::vector<std::optional<Offer>> candidates(const JobSetting& setting, const Report& report) {
  const auto& question = setting.question;
  const bool wants_gpus = setting.size.gpus_per_node > 0 || !question.gpus.empty();
  if (setting.size.gpus_per_node == 0 || setting.options.pattern == "cpu") return {std::nullopt};
  if (report.destination.source == GpuSource::cluster)
    return mapped(ranked_offers(setting, report.destination.offers),
                  [](const Offer& offer) { return std::optional(offer); });
  if (cluster_of(setting.seen) != nullptr && !wants_gpus) return {std::nullopt};
  const auto label = question.gpus.empty() ? "" : question.gpus.front();
  const auto partition = question.partitions.empty() ? question.site.partition : join(question.partitions, ",");
  const auto models =
      label.empty() ? identify_gpu("", {}, partition, question.site).models : gpus_named(label, question.site);
  return {Offer{.partition = partition, .type = Capability::parse(label) ? "" : label, .models = models}};
}

// The first whose request the cluster can meet, or else the best, with the reasons.
std::optional<JobPlan> choose_plan(const JobSetting& setting, Report& report) {
  std::optional<JobPlan> best;
  Findings reasons;
  Case trial{.question = {.purpose = Purpose::job, .site = setting.question.site},
             .launches = {{.variables = setting.seen.launch().variables}},
             .cluster = setting.seen.cluster,
             .script = setting.seen.script};
  for (const auto& offer : candidates(setting, report)) {
    auto plan = plan_job(setting, offer);
    trial.script->text = formatted("#!/bin/bash\n{}\n", directive_lines(plan.directives));
    auto findings = judge_directives(trial);
    const bool fits = !contains(findings, Status::fail, &Finding::status);
    if (!best || fits) std::tie(best, reasons) = std::tie(plan, findings);
    if (fits) break;
  }
  for (auto& finding : reasons) {
    if (finding.status == Status::fail || finding.code == "directive-misread") report.add(std::move(finding));
  }
  return best;
}

// What holds for the GPU that was chosen, and not for the others.
Report judge_choice(Case draft, const JobPlan& plan) {
  auto& question = draft.question;
  question.is_choosing = plan.offer.has_value();
  if (plan.offer && cluster_of(draft) != nullptr) {
    question.partitions = {plan.offer->partition};
    question.gpus = {plan.offer->type.empty() && plan.offer->models.size() == 1 ? plan.offer->models.front().text()
                                                                                : plan.offer->type};
    std::erase(question.gpus, "");
  }
  return judge(draft);
}

Findings judge_command(const Strings& command, const JobPlan& plan) {
  Findings findings;
  if (plan.nodes > 1 && plan.kind == "single" && keeps_to_one_node(command)) {
    findings.push_back(
        {.code = "gpus-unused",
         .status = Status::warn,
         .subject = "the command",
         .summary = formatted("the command starts on one of the {} nodes, and does not reach the others by itself",
                              plan.nodes),
         .fixes = {advice(
             "Use --nodes 1. Scripts for Accelerate and DeepSpeed also run across nodes with: -- torchrun SCRIPT")}});
  }
  const auto word = std::ranges::find_if(
      command, [](const std::string& one) { return one.contains("$SLURM_") || one.contains("${SLURM_"); });
  if (word != command.end() && word != command.begin() && !has_letter(*(word - 1), 'c')) {
    findings.push_back(
        {.code = "directive-variable",
         .status = Status::warn,
         .subject = "the command",
         .summary = formatted("the command gets {} as it stands, since no shell expands it", shell_word(*word)),
         .fixes = {advice("End with: -- bash -c " + shell_word(join(command, " ")))}});
  }
  return findings;
}

}  // namespace

JobChoice choose_job(const JobSetting& setting) {
  auto survey = judge(setting.seen);
  Report report{.destination = survey.destination};
  auto plan = choose_plan(setting, report);
  const auto has = [&](Code code) { return has_code(survey.findings, code); };
  if (plan && !has("partition-unknown") && !has("gpu-type-unknown")) return {std::move(plan), report};
  if (auto* cpu_only = find_by(survey.findings, Code("cpu-only-build"), &Finding::code))
    cpu_only->fixes.push_back(advice("For a CPU job, add --gpus 0."));
  // Warnings too are failures where no GPU type is left.
  if (survey.status() != Status::fail) survey.findings.at(0).status = Status::fail;
  return {.report = survey};
}

Report judge_job(const JobSetting& setting, const JobPlan& plan, Report report) {
  append(report.findings, judge_command(setting.command, plan));
  settle(setting.question.site, report);
  if (report.status() == Status::fail) return report;
  append(report.findings, judge_choice(setting.seen, plan).findings);
  std::ranges::stable_sort(report.findings, std::greater{}, &Finding::status);
  return report;
}

}  // namespace gpuready
