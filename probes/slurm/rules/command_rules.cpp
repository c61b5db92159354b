// The commands of a script that are at odds with what Slurm does.
#include "probes/slurm/rules/rules.hpp"

namespace gpuready {
namespace {

std::optional<Finding> judge_mask(const SbatchScript& script, const ShellCommand& command) {
  if (!script.asks_for_gpus || command.is_conditional || !command.function.empty()) return std::nullopt;
  for (const auto& word : command.name() == "export" ? command.words : command.assignments) {
    const auto name = before(word.text, "=");
    const auto value = after(word.text, "=");
    const auto* vendor = find_by(vendors(), name, &Vendor::mask);
    // Slurm sets no mask for cards that only a framework can open.
    const bool is_mask = vendor != nullptr && vendor->python_probe == nullptr;
    if (!is_mask || name == word.text || value.contains('$') || value.contains('`')) continue;
    const bool is_replaced = std::ranges::any_of(script.shell.commands, [&](const ShellCommand& later) {
      return later.line >= command.line && later.name() == "srun";
    });
    const bool picks_tiles = vendor->masks_tiles;
    // Naming tiles is the user's business, and so is sharing out the job's GPUs among background processes.
    if ((picks_tiles && !is_replaced) || command.ending == "&") continue;
    auto finding =
        script.at(command.line, "mask-overwritten", Status::warn,
                  is_replaced ? formatted("sets {}, which srun then replaces with its own", name)
                              : formatted("overwrites {}, by which Slurm tells the job its GPUs", name),
                  {advice(picks_tiles ? formatted("Set it inside the step: srun env {} COMMAND", shell_word(word.text))
                                      : formatted("Take {} out of line {}.", shell_word(word.text), command.line))});
    if (!is_replaced) finding.evidence.emplace_back("Those numbers may be another job's GPUs, or none.");
    return finding;
  }
  return std::nullopt;
}

std::optional<Finding> judge_address(const SbatchScript& script, const ShellCommand& command) {
  const auto* cluster = cluster_of(script.context.seen);
  if (cluster == nullptr || !cluster->release || cluster->release >= Version::parse("23.11") ||
      !script.line(command.line).contains("scontrol getaddrs"))
    return std::nullopt;
  return script.at(
      command.line, "master-address-empty", Status::fail,
      formatted("uses `scontrol getaddrs`, which Slurm {} does not have", *cluster->release),
      {rewritten(command.line, "export MASTER_ADDR=$(scontrol show hostnames \"$SLURM_JOB_NODELIST\" | head -n 1)")});
}

// What shows that it was meant to have a GPU, or nothing.
std::string sign_of_gpu(const SbatchScript& script, bool is_gpu_partition) {
  const auto& job = script.jobs.front();
  const auto& commands = script.shell.commands;
  const auto needs_one = [](const ShellCommand& command) {
    return std::ranges::any_of(vendors(), [&](const Vendor& vendor) {
      return std::ranges::any_of(std::array{vendor.tool, vendor.container_option},
                                 [&](auto word) { return !word.empty() && command.has_word(word); });
    });
  };
  if (const auto* user = find_by(commands, true, needs_one)) return formatted("line {} needs one", user->line);
  if (is_gpu_partition || lower(job.value("partition")).contains("gpu")) return "its partition is one of GPU nodes";
  // Whoever names a CPU partition means it.
  if (job["partition"] != nullptr) return "";
  for (const auto& subject : subjects_of(script.context)) {
    if (subject.package.uses_accelerator()) return subject.package.name + " is built for one";
  }
  const auto loads_cuda = [&](const ShellCommand& command) {
    return command.name() == "module" && lower(script.line(command.line)).contains(" cuda");
  };
  return std::ranges::any_of(commands, loads_cuda) ? "it loads CUDA" : "";
}

std::optional<Finding> judge_no_request(const SbatchScript& script, const Findings& earlier) {
  const auto& job = script.jobs.front();
  const auto* cluster = cluster_of(script.context.seen);
  const auto is_cause = [](const Finding& finding) {
    return finding.status == Status::fail &&
           finding.code.is_among({"directive-rejected", "directive-swallowed", "directive-misread", "directive-lost"});
  };
  if (script.asks_for_gpus || script.header.has_foreign_directives || std::ranges::any_of(earlier, is_cause))
    return std::nullopt;
  const auto has_gpus = [](const NodeGroup& group) { return count_gpus(group) > 0; };
  // Some sites give whole nodes, or do not count their GPUs.
  if (cluster != nullptr ? std::ranges::none_of(cluster->groups, has_gpus)
                         : job["constraint"] != nullptr || job["exclusive"] != nullptr)
    return std::nullopt;
  const auto match = cluster != nullptr ? match_nodes(*cluster, job) : Match{.unmet = Demand::partition};
  const bool is_gpu_partition =
      match.unmet != Demand::partition &&
      std::ranges::all_of(match.groups, [&](const NodeGroup* group) { return has_gpus(*group); });
  if (is_gpu_partition && job["exclusive"] != nullptr) return std::nullopt;
  const auto sign = sign_of_gpu(script, is_gpu_partition);
  if (sign.empty()) return std::nullopt;
  return script.at(0, "no-gpu-requested", Status::warn, "the script asks for no GPU, although " + sign,
                   {advice(formatted("Add above line {}: #SBATCH --gres=gpu:1", script.header.first_command_line)),
                    advice("For a CPU job, name a CPU partition.")});
}

}  // namespace

void judge_slurm_commands(const SbatchScript& script, Findings& findings) {
  // What would be said of the lines that it cuts off is beside the point.
  if (judge_line_ends(script)) return;
  for (const auto& command : script.shell.commands) {
    for (const auto rule : {judge_mask, judge_address})
      add_if_any(findings, findings.size() < 200 ? rule(script, command) : std::nullopt);
  }
  add_if_any(findings, judge_no_request(script, findings));
}

}  // namespace gpuready
