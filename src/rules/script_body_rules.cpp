// The commands of a job script.
#include <ranges>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "model/offers.hpp"
#include "rules/script_rules.hpp"

namespace gpuready {
namespace {

bool has_word(const ShellCommand& command, std::string_view word) {
  return contains(command.words, word, &ShellWord::text);
}

// What was seen on following it.
void judge_steps(const ScriptCase& script, Findings& findings) {
  const bool is_on_cluster = cluster_of(script.context.snapshot) != nullptr;
  for (const auto& [fault, line, what, evidence, fix, may_survive] : script.facts.problems) {
    constexpr std::array codes{"script-unfollowed",   "module-fails",       "conda-not-set-up",
                               "script-file-missing", "script-interpreter", "script-syntax"};
    constexpr std::array fixes{"Put `gpuready` in the script after that line, to check it as the job starts.",
                               "Find its name with `module spider` or `module avail`. Case matters.",
                               "",
                               "Correct the name, or make it first.",
                               "",
                               "Look there and above for a quote, bracket, `then`, `fi` or `done` that is missing."};
    // A placeholder or a pasted quote is the cause of that.
    if (fault == StepFault::syntax && (contains(findings, "placeholder-left", &Finding::code) ||
                                       contains(findings, "typographic-character", &Finding::code)))
      continue;
    // Away from the cluster, its files are not expected.
    const bool is_open = fault == StepFault::unfollowed || (fault == StepFault::missing && !is_on_cluster);
    const auto index = is_open ? 0 : static_cast<std::size_t>(fault);
    auto& finding = findings.emplace_back(script.at(line, codes.at(index),
                                                    is_open       ? Status::not_checked
                                                    : may_survive ? Status::warn
                                                                  : Status::fail,
                                                    what, {advice(fix.empty() ? fixes.at(index) : fix)}));
    if (script.context.question.is_choosing)
      std::tie(finding.summary, finding.evidence) = std::pair("the script " + what, Strings{});
    if (is_open && what.contains("not found here"))
      finding.fixes = {advice("Correct the name, unless only the nodes have it.")};
    if (is_open) finding.cause = what;
    if (!evidence.empty()) finding.evidence.push_back(evidence);
  }
}

std::optional<Finding> judge_module_use(const ScriptCase& script, const ShellCommand& command) {
  const auto words = unwrapped(command.words);
  const bool loads =
      words.size() > 1 && words[0].text == "module" && (words[1].text == "load" || words[1].text == "add");
  const auto told = [&](const std::string& summary, Fix fix) {
    return script.at(command.line, "module-fails", Status::fail, summary, {std::move(fix)});
  };
  if (loads && command.name() == "srun")
    return told("gives `module` to srun, but it is no program", advice("Load the module on a line of its own."));
  if (loads && command.ending == "|")
    return told("loads a module in a pipeline, where that has no effect",
                advice("Load the module on a line of its own."));
  if (!script.facts.is_dash ||
      (command.name() != "source" && (!loads || contains(script.shell.commands, ".", &ShellCommand::name))))
    return std::nullopt;
  auto finding = script.at(command.line, "script-interpreter", Status::fail,
                           formatted("uses `{}`, which this system's sh does not have", command.name()),
                           {rewritten(1, "#!/bin/bash")});
  finding.cause = "sh";
  return finding;
}

std::optional<Finding> judge_mask(const ScriptCase& script, const ShellCommand& command) {
  if (!script.asks_for_gpus || command.is_conditional || !command.function.empty()) return std::nullopt;
  for (const auto& word : command.name() == "export" ? command.words : command.assignments) {
    const auto name = before(word.text, "=");
    const auto value = after(word.text, "=");
    const bool is_mask = contains(std::array{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"}, name);
    if (!is_mask || name == word.text || value.contains('$') || value.contains('`')) continue;
    const bool is_replaced = std::ranges::any_of(script.shell.commands, [&](const ShellCommand& later) {
      return later.line >= command.line && later.name() == "srun";
    });
    const bool picks_tiles = name == "ZE_AFFINITY_MASK";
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

std::optional<Finding> judge_container(const ScriptCase& script, const ShellCommand& command) {
  const auto words = unwrapped(command.words);
  if (words.size() < 3 || !script.asks_for_gpus ||
      !contains(std::array{"apptainer", "singularity"}, name_of(words[0].text)))
    return std::nullopt;
  const auto verb = std::ranges::find_if(
      words, [](const ShellWord& word) { return word.text == "exec" || word.text == "run" || word.text == "shell"; });
  const auto& offers = script.context.targets.offers;
  const auto vendor = offers.empty() || offers[0].models.empty() ? Vendor::nvidia : offers[0].models[0].vendor;
  const auto is_given = [&](const char* sign) { return script.shell.code.contains(sign); };
  // The flag may come from a variable.
  const bool is_elsewhere =
      std::any_of(verb, words.end(),
                  [](const ShellWord& word) { return word.raw.starts_with('$') || word.raw.ends_with("[@]}\""); }) &&
      (is_given("--nv") || is_given("--rocm"));
  const bool has_flag = has_word(command, "--nv") || has_word(command, "--nvccli") || has_word(command, "--rocm") ||
                        is_given("APPTAINER_NV") || is_given("SINGULARITY_NV");
  if (verb == words.end() || has_flag || is_elsewhere || (vendor != Vendor::nvidia && vendor != Vendor::amd))
    return std::nullopt;
  const auto* flag = vendor == Vendor::amd ? "--rocm" : "--nv";
  return script.at(command.line, "container-without-gpu", Status::warn,
                   formatted("starts a container without {}, so it has no GPU driver", flag),
                   {advice(formatted("Put {} right after `{} {}`.", flag, name_of(words[0].text), verb->text))});
}

std::optional<Finding> judge_address(const ScriptCase& script, const ShellCommand& command) {
  const auto* cluster = cluster_of(script.context.snapshot);
  if (cluster == nullptr || !cluster->release || cluster->release >= Version::parse("23.11") ||
      !script.line(command.line).contains("scontrol getaddrs"))
    return std::nullopt;
  return script.at(
      command.line, "master-address-empty", Status::fail,
      formatted("uses `scontrol getaddrs`, which Slurm {} does not have", *cluster->release),
      {rewritten(command.line, "export MASTER_ADDR=$(scontrol show hostnames \"$SLURM_JOB_NODELIST\" | head -n 1)")});
}

bool does_work(const ShellCommand& command) {
  return command.function.empty() && is_work(command.words) && !command.name().starts_with('-');
}

bool takes_time(const ShellCommand& command) {
  const auto inner = unwrapped(command.words);
  const auto is_started = [](const ShellWord& word) {
    const auto program = words(after(word.text, "=$("));
    return !program.empty() && !is_housekeeping(program.front());
  };
  return inner.empty() ? std::ranges::any_of(command.assignments, is_started)
                       : is_among(inner.front().text, "wait sleep tail read eval source . jobs");
}

bool waits_later(const ShellCommand& command) {
  if (command.name() == "trap") return command.words.size() > 1 && command.words[1].text.contains("wait");
  return command.name() == "wait" && !command.function.empty();
}

std::optional<Finding> judge_ending(const ScriptCase& script) {
  const auto& commands = script.shell.commands;
  const auto work = std::ranges::find_if(commands.rbegin(), commands.rend(), does_work);
  const auto last = std::ranges::find(commands.rbegin(), commands.rend(), "", &ShellCommand::function);
  const auto stops_on_failure = [](const ShellCommand& command) {
    return command.name() == "set" && std::ranges::any_of(command.words, [](const ShellWord& word) {
             return word.text == "errexit" || (word.text.starts_with('-') && word.text.contains('e'));
           });
  };
  if (work == commands.rend()) return std::nullopt;
  const bool is_awaited =
      std::any_of(commands.rbegin(), work, takes_time) || std::ranges::any_of(commands, waits_later);
  if (work->ending == "&" && !is_awaited)
    return script.at(work->line, "failure-hidden", Status::fail,
                     "starts the work in the background, and the job ends at once",
                     {advice("Take away the &, or add a last line: wait")});
  if (work->ending == "&&" || work->ending == "||" || work->is_conditional) return std::nullopt;
  const bool is_piped =
      work->ending == "|" && !script.shell.code.contains("pipefail") && !script.shell.code.contains("PIPESTATUS");
  const bool is_passed_on =
      std::ranges::any_of(commands, stops_on_failure) ||
      contains(words(before(script.text, "\n")), true, [](auto word) { return has_letter(word, 'e'); }) ||
      script.shell.code.contains("$?") || script.shell.code.contains("PIPESTATUS");
  if (!is_piped && (last->line == work->line || is_passed_on || work->ending == "&" ||
                    (last->name() == "exit" && last->words.size() == 1 && last + 1 == work)))
    return std::nullopt;
  const auto name = name_of(unwrapped(work->words).front().text);
  auto finding =
      script.at(last->line, "failure-hidden", Status::warn,
                formatted("hides a failure of {} on line {}", name.contains('$') ? "the command" : name, work->line),
                {advice(formatted("{} below the directives: set -e{}",
                                  is_piped && script.facts.is_dash ? "Make line 1 #!/bin/bash, and add" : "Add",
                                  is_piped ? "o pipefail" : ""))});
  finding.evidence = {"A job ends with the status of its last command, so Slurm would show COMPLETED."};
  return finding;
}

std::optional<Finding> judge_no_request(const ScriptCase& script, const Findings& earlier) {
  const auto& job = script.jobs.front();
  const auto* cluster = cluster_of(script.context.snapshot);
  const auto is_cause = [](const Finding& finding) {
    return finding.status == Status::fail && finding.code.starts_with("directive-") &&
           finding.code != "directive-variable";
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
  const auto user = std::ranges::find_if(script.shell.commands, [](const ShellCommand& command) {
    return has_word(command, "nvidia-smi") || has_word(command, "--nv") || has_word(command, "--rocm");
  });
  const auto subjects = subjects_of(script.context);
  const auto software =
      std::ranges::find_if(subjects, [](const Subject& subject) { return subject.package.uses_accelerator(); });
  const bool loads_cuda = std::ranges::any_of(script.shell.commands, [&](const ShellCommand& command) {
    return command.name() == "module" && lower(script.line(command.line)).contains(" cuda");
  });
  // Whoever names a CPU partition means it.
  const auto sign = user != script.shell.commands.end() ? formatted("line {} needs one", user->line)
                    : is_gpu_partition || lower(job.value("partition")).contains("gpu")
                        ? "its partition is one of GPU nodes"
                    : job["partition"] != nullptr ? ""
                    : software != subjects.end()  ? software->package.name + " is built for one"
                    : loads_cuda                  ? "it loads CUDA"
                                                  : "";
  if (sign.empty()) return std::nullopt;
  return script.at(0, "no-gpu-requested", Status::warn, "the script asks for no GPU, although " + sign,
                   {advice(formatted("Add above line {}: #SBATCH --gres=gpu:1", script.header.first_command_line)),
                    advice("For a CPU job, name a CPU partition.")});
}

}  // namespace

void judge_script_body(const ScriptCase& script, Findings& findings) {
  if (script.context.question.is_choosing) return judge_steps(script, findings);
  // What else would be said of the lines that it cuts off is beside the point.
  if (auto finding = judge_line_ends(script)) return findings.push_back(std::move(*finding));
  const auto add = [&](std::optional<Finding> finding) {
    if (finding) findings.push_back(std::move(*finding));
  };
  for (const auto& command : script.shell.commands) {
    for (const auto rule : {judge_pasting, judge_module_use, judge_mask, judge_container, judge_address})
      add(findings.size() < 200 ? rule(script, command) : std::nullopt);
  }
  if (const auto line = script.shell.unclosed_line;
      line != 0 && !contains(script.facts.problems, StepFault::syntax, &StepProblem::fault))
    add(script.at(line, "script-unfollowed", Status::not_checked,
                  "opens a quote or bracket that does not seem to close",
                  {command("bash -n " + shell_word(script.facts.path))}));
  judge_steps(script, findings);
  add(judge_ending(script));
  add(judge_no_request(script, findings));
}

}  // namespace gpuready
