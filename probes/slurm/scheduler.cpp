#include "base/paths.hpp"
#include "probes/slurm/probe.hpp"
#include "probes/slurm/rules/rules.hpp"
#include "probes/slurm/settings.hpp"

namespace gpuready {
namespace {

std::vector<int> numbers_in(std::string_view list) {
  std::vector<int> numbers;
  for (const auto item : words(list, ",")) {
    if (const auto number = parse_number(item)) numbers.push_back(*number);
  }
  return numbers;
}

Grant grant_of(const Variables& variables, bool in_step) {
  // A step has a copy of the script's list, which holds only on the script's node.
  const bool is_step = in_step || variables.has("SLURM_STEP_GPUS");
  Grant grant{.variable = is_step ? "SLURM_STEP_GPUS" : "SLURM_JOB_GPUS"};
  grant.allowed = grant.own = numbers_in(variables[grant.variable]);
  // A task that is bound to one GPU is still told the node's count.
  grant.count =
      grant.own.empty() ? parse_number<std::size_t>(variables["SLURM_GPUS_ON_NODE"]).value_or(0) : grant.own.size();
  if (is_step && grant.count > 0 && variables["SLURM_JOB_NUM_NODES"] == "1") {
    for (const int index : numbers_in(variables["SLURM_JOB_GPUS"])) add_once(grant.allowed, index);
  }
  return grant;
}

std::optional<Job> read_job(const Variables& variables) {
  if (!variables.has("SLURM_JOB_ID")) return std::nullopt;
  const auto text = [&](const char* name) { return std::string(variables[name]); };
  const auto count = [&](const char* name) {
    return std::max(parse_number(before(before(variables[name], ","), "(")).value_or(0), 0);
  };
  // The batch script and salloc's shell have step numbers from the top of the range, if any.
  const bool in_step = parse_number(variables["SLURM_STEP_ID"]) >= 0;
  Job job{.id = text("SLURM_JOB_ID"),
          .node = text("SLURMD_NODENAME"),
          .cluster = text("SLURM_CLUSTER_NAME"),
          .step = in_step ? text("SLURM_STEP_ID") : "",
          .restarts = count("SLURM_RESTART_COUNT"),
          .grant = grant_of(variables, in_step),
          .shares_gpus = variables.has("SLURM_SHARDS_ON_NODE"),
          .tasks_on_node = count("SLURM_STEP_TASKS_PER_NODE"),
          .gpus_on_node = count("SLURM_GPUS_ON_NODE"),
          .cores_on_node = count("SLURM_CPUS_ON_NODE"),
          .cores_per_task = count("SLURM_CPUS_PER_TASK")};
  const std::uint64_t cores = std::max({job.cores_on_node, job.cores_per_task, 1});
  const std::uint64_t megabytes = count("SLURM_MEM_PER_NODE");
  job.memory_bytes = (megabytes > 0 ? megabytes : cores * count("SLURM_MEM_PER_CPU")) << 20U;
  const auto global = parse_number(variables["SLURM_PROCID"]);
  const auto local = parse_number(variables["SLURM_LOCALID"]);
  if (in_step && !variables.has("SLURM_PTY_PORT") && global >= 0 && local >= 0)
    job.task = Rank{*global, *local, "SLURM_PROCID"};
  return job;
}

JobRequest summary_of(const Directives& job) {
  constexpr std::string_view choosing_nodes =
      "gres tres-per-task gpus gpus-per-node gpus-per-task gpus-per-socket nodes ntasks ntasks-per-node cpus-per-task "
      "cpus-per-gpu overcommit mem mem-per-cpu mem-per-gpu nodelist constraint exclusive reservation clusters";
  JobRequest request{.partition = std::string(job.value("partition")),
                     .nodes = job.number("nodes").value_or(1),
                     .is_exclusive = job["exclusive"] != nullptr};
  if (const auto gpus = gpu_request(job))
    std::tie(request.gpus, request.counts_all_nodes, request.gpu_type) =
        std::tuple(gpus->count, gpus->is_total(), gpus->type);
  append(request.features, features_in(job.value("constraint")));
  for (const auto& directive : job.all) {
    if (is_among(directive.option, choosing_nodes)) request.options[directive.option] = directive.value;
  }
  return request;
}

ScriptHeader read_directives(std::string_view script, const Variables& variables) {
  const auto parts = effective_header(script, variables).parts;
  const auto& first = parts.front();
  ScriptHeader header{.requests = mapped(parts, summary_of), .folder = std::string(first.value("chdir"))};
  const auto exported = lower(variables.has("SBATCH_EXPORT") ? variables["SBATCH_EXPORT"] : first.value("export"));
  if (!exported.empty() && !contains(split(exported, ','), "all"))
    header.dropping_line = first["export"] != nullptr ? first["export"]->line : 1;
  for (const auto item : split(first.value("export"), ',')) {
    if (item.contains('=')) header.assignments.values[std::string(before(item, "="))] = after(item, "=");
  }
  for (const auto& job : parts) {
    auto& [base, logs] =
        header.needed_folders.emplace_back(job["chdir"] != nullptr ? job.value("chdir") : ".", Strings{});
    for (const auto* option : {"output", "error"}) {
      if (job.value(option).contains('/')) logs.push_back(parent_of(job.value(option)));
    }
  }
  return header;
}

void slurm_rules(const Context& context, Findings& findings) {
  add_if_any(findings, judge_step(context));
  judge_cluster(context, findings);
}

void sbatch_rules(const ScriptCase& script, Findings& findings) {
  const SbatchScript with_directives(script);
  for (const auto rule : {judge_script_form, judge_script_values, judge_script_request, judge_slurm_commands})
    rule(with_directives, findings);
}

}  // namespace

void add_slurm(Plugins& plugins) {
  static const auto variables = formatted(
      "SLURM_JOB_ID SLURM_STEP_ID SLURMD_NODENAME SLURM_CLUSTER_NAME SLURM_RESTART_COUNT SLURM_PROCID SLURM_LOCALID "
      "SLURM_PTY_PORT SLURM_JOB_GPUS SLURM_STEP_GPUS SLURM_GPUS_ON_NODE SLURM_GPUS_PER_NODE SLURM_SHARDS_ON_NODE "
      "SLURM_JOB_NUM_NODES SLURM_STEP_TASKS_PER_NODE SLURM_CPUS_PER_TASK SLURM_CPUS_ON_NODE SLURM_MEM_PER_NODE "
      "SLURM_MEM_PER_CPU {}",
      overriding_variables);
  plugins.schedulers.push_back({.title = "Slurm",
                                .marker = "#SBATCH",
                                .prefix = "SLURM",
                                .variables = variables,
                                .read_job = read_job,
                                .read_directives = read_directives,
                                .submit_with_gpu = "sbatch --gres=gpu:1",
                                .start_with_gpu = "srun --gres=gpu:1",
                                .exclusion = "--exclude=",
                                .task_variables = "SLURM_PROCID SLURM_LOCALID",
                                .user_variables = "SLURM_JOB_USER",
                                .host_variables = "SLURMD_NODENAME SLURM_SUBMIT_HOST",
                                .job_variable = "SLURM_JOB_ID",
                                .folder_variable = "SLURM_SUBMIT_DIR",
                                .counts_no_gpus = slurm_counts_no_gpus,
                                .probe =
                                    [] {
                                      return Probe{.name = "slurm",
                                                   .collect = collect_cluster,
                                                   .applies = has_slurm,
                                                   .starts_programs = true,
                                                   .blame = Blame::scheduler};
                                    },
                                .offers = cluster_destination,
                                .rules = slurm_rules,
                                .script_rules = sbatch_rules});
}

}  // namespace gpuready
