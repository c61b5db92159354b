// Whether Slurm answered, and has the partitions and GPUs that were named or granted.
#include "base/spelling.hpp"
#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "probes/slurm/rules/rules.hpp"

namespace gpuready {
namespace {

std::optional<Finding> judge_silence(const Context& context) {
  const auto& seen = context.seen;
  Finding finding{.code = "cluster-unknown", .status = Status::not_checked, .subject = "slurm"};
  if (seen.cluster && seen.cluster->is(Absence::failed)) {
    finding.owner = Owner::node;
    finding.summary = "Slurm did not answer, so its partitions and GPU types are unknown";
    finding.evidence = {"sinfo said: " + seen.cluster->why().detail};
    finding.fixes = {advice("Try again later, or name the GPU with --gpu.")};
    return finding;
  }
  const bool is_needed =
      !context.question.partitions.empty() || (seen.script && context.question.purpose != Purpose::job);
  const auto blame_of = [](const auto& entry) { return entry.second.blame; };
  if (!is_needed || contains(seen.node.interruptions, Blame::scheduler, blame_of)) return std::nullopt;
  finding.summary = "there is no Slurm here, so partitions, GPU types and limits are unknown";
  finding.fixes = {advice("Run this on the cluster's login node.")};
  return finding;
}

Finding unknown_partition(const std::string& name, const Strings& names) {
  const auto meant = nearest(name, names);
  return {.code = "partition-unknown",
          .status = Status::fail,
          .subject = name,
          .summary = formatted("there is no partition {}", shell_word(name)),
          .evidence = {formatted("There are {}.", listed(names, 20))},
          .fixes = {advice(meant ? "Use --partition=" + *meant : "Name one of those.")}};
}

std::optional<Finding> judge_no_offer(const Context& context) {
  const auto& question = context.question;
  if (context.destination.source != GpuSource::none || (question.is_choosing && question.gpus.empty()))
    return std::nullopt;
  const auto place = question.partitions.empty() ? "the cluster" : listed(question.partitions);
  const auto all = destination_of(context.seen, {.site = question.site, .is_choosing = true}).offers;
  Finding finding{
      .code = "partition-has-no-gpu",
      .status = Status::warn,
      .subject = place,
      .summary = place + " has no GPUs",
      .fixes = all.empty() ? Fixes{advice("Ask the admins how GPUs are requested here.")} : ways_to_ask(all)};
  if (question.gpus.empty()) return finding;
  finding.code = "gpu-type-unknown";
  finding.status = Status::fail;
  finding.summary = formatted("{} has no {}", place, listed(mapped(question.gpus, shell_word)));
  if (!all.empty()) finding.evidence = {formatted("The cluster has {}.", offers_text(all))};
  return finding;
}

}  // namespace

void judge_cluster(const Context& context, Findings& findings) {
  const auto* cluster = cluster_of(context.seen);
  if (cluster == nullptr) return add_if_any(findings, judge_silence(context));
  if (context.seen.script && !context.question.is_choosing) return;
  const auto names = mapped(cluster->partitions, &Partition::name);
  const auto unknown =
      filtered(context.question.partitions, [&](const std::string& name) { return !contains(names, name); });
  for (const auto& name : unknown) findings.push_back(unknown_partition(name, names));
  if (unknown.empty()) add_if_any(findings, judge_no_offer(context));
}

std::optional<Finding> judge_step(const Context& context) {
  const auto& variables = context.variables();
  const auto& grant = context.job.grant;
  const auto of_job = words(variables["SLURM_JOB_GPUS"], ",").size();
  if (context.job.step.empty() || of_job == 0) return std::nullopt;
  if (grant.count == 0 && !gpu_software(context, true).empty() && context.question.gpus.empty()) {
    return Finding{.code = "step-without-gpu",
                   .status = gpu_software(context, false).empty() ? Status::warn : Status::fail,
                   .subject = "the step",
                   .summary = formatted("the job has {}, but this srun step was given none", counted(of_job, "GPU")),
                   .fixes = {advice(formatted("Add --gres=gpu:{} to the srun line.", of_job)),
                             advice("If it is meant to use only the CPU, add --gpu none to gpuready.")}};
  }
  const auto per_node = variables["SLURM_GPUS_PER_NODE"];
  if (grant.count == 0 || variables["SLURM_JOB_NUM_NODES"] != "1" ||
      parse_number<std::size_t>(per_node.substr(per_node.rfind(':') + 1)).value_or(of_job) >= of_job)
    return std::nullopt;
  return Finding{.code = "gpus-unused",
                 .status = Status::warn,
                 .subject = "the step",
                 .summary = formatted("the job has {}, and {} leaves this step {}", counted(of_job, "GPU"),
                                      assignment(context, "SLURM_GPUS_PER_NODE"), grant.count),
                 .evidence = {"srun inherits that variable, also from the shell that submitted the job."},
                 .fixes = {command("unset SLURM_GPUS_PER_NODE")}};
}

}  // namespace gpuready
