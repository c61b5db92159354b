#include "probes/slurm/model/job_script.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "probes/slurm/model/job_signal.hpp"
#include "shell/launchers.hpp"

namespace gpuready {
namespace {

std::string usage_log(const Vendor& vendor) {
  return formatted(
      "# Log this node's GPUs until the job ends, for `gpuready explain`.\n(\n  {} \\\n"
      "    2>/dev/null >\"gpu-usage-$SLURM_JOB_ID.csv\" &\n"
      "  tail --pid=$$ -f /dev/null\n  kill $!\n) &>/dev/null &",
      vendor.monitor);
}

// Slurm sends a signal with B: only to the script, and one without only to what srun starts. At the end of the time
// limit it sends SIGTERM to both, and scancel then refuses, so no process gets it twice.
std::string signal_traps(const std::string& signal) {
  std::string lines =
      "# If Slurm signals only this script, pass the signal on, so that the command can save its work.\n"
      "job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}";
  Strings names{"TERM"};
  if (!signal.empty()) add_once(names, signal);
  for (const auto& name : names)
    lines += formatted("\ntrap 'scancel --signal={0} \"$job\" 2>/dev/null || true' {0}", name);
  return lines;
}

constexpr const char* wait_lines =
    "step=$!\n"
    "# A signal cuts a wait short. The last one gives the command's exit status.\n"
    "while kill -0 \"$step\" 2>/dev/null; do wait \"$step\" || true; done\n"
    "wait \"$step\"";

// Slurm signals torchrun along with its workers. It would die of any but these, and take them along.
std::string torchrun_shield(const std::string& signal) {
  if (signal.empty() || is_among(signal, "TERM INT HUP QUIT")) return "";
  return formatted("bash -c 'trap \"\" {}; exec \"$@\"' torchrun ", signal);
}

// A command that takes the script's place is in no step of srun's, and only B: reaches it. srun itself dies of some.
Directives with_signal_aimed(Directives job, const Strings& command, std::string_view pattern) {
  auto signal = read_signal(job.value("signal"));
  if (!signal || !pattern.contains("exec <RUN>")) return job;
  signal->is_for_script = command.empty() || name_of(command.front()) != "srun";
  job.set("signal", signal->text());
  return job;
}

std::string setup_lines(const JobSetting& setting) {
  Strings lines{module_lines(setting.options, setting.question.site)};
  const auto& script = setting.seen.script.value();
  const auto& name = setting.options.environment;
  append(lines, script.activation);
  // It is not on this machine, so only its name tells what it is.
  if (script.prefix.empty() && !name.empty()) {
    lines.emplace_back("# shellcheck source=/dev/null");
    const auto by_conda =
        formatted("source \"$(conda info --base)/etc/profile.d/conda.sh\" && conda activate {}", script_word(name));
    lines.push_back(name.contains('/')
                        ? formatted("if [[ -f {} ]]; then\n  source {}\nelse\n  {}\nfi",
                                    script_word(name + "/pyvenv.cfg"), script_word(name + "/bin/activate"), by_conda)
                        : by_conda);
  }
  std::erase(lines, "");
  return join(lines, "\n");
}

// The quote that is open after this text, or '#' in a comment.
char context_after(std::string_view text, char quote) {
  for (std::size_t index = 0; index < text.size() && quote != '#'; ++index) {
    const char letter = text[index];
    if (letter == '\\' && quote != '\'') ++index;
    if (quote == 0 && letter == '#' && (index == 0 || text[index - 1] == ' ' || text[index - 1] == '\t')) return '#';
    if (letter == quote || (quote == 0 && (letter == '"' || letter == '\''))) quote = quote == 0 ? letter : '\0';
  }
  return quote;
}

std::string quoted_for(const std::string& value, char quote, bool is_directive) {
  if (shell_word(value) == value) return value;
  if (is_directive) return quote == 0 ? formatted("\"{}\"", escaped_for_sbatch(value)) : escaped_for_sbatch(value);
  // The shell joins adjacent words, so the open quote is closed around the value.
  return quote == 0 ? script_word(value) : formatted("{0}{1}{0}", quote, script_word(value));
}

}  // namespace

std::string module_lines(const JobOptions& options, const SiteSettings& site) {
  auto modules = site.modules;
  for (const auto& name : options.modules) add_once(modules, name);
  return join(mapped(modules, [](const std::string& name) { return "module load " + script_word(name); }), "\n");
}

std::string command_line(const Strings& command) { return join(mapped(command, script_word), " "); }

Slots slots_for(const JobSetting& setting, const JobPlan& plan, std::string_view pattern, const std::string& gpuready) {
  const auto job = with_signal_aimed(plan.directives, setting.command, pattern);
  const auto signal = read_signal(job.value("signal")).value_or(JobSignal{}).name;
  const auto& script = setting.seen.script.value();
  const auto& image = setting.options.image;
  auto command = setting.command;
  Strings torchrun{"torchrun"};
  if (const auto length = torchrun_length(as_shell_words(command)); plan.kind == "torchrun" && length > 0) {
    const auto rest = command.begin() + static_cast<std::ptrdiff_t>(length);
    torchrun.assign(command.begin(), rest);
    command.erase(command.begin(), rest);
    // It would have each node meet only itself.
    const auto source = std::ranges::find_if(command, [](const std::string& word) { return word.ends_with(".py"); });
    if (const auto alone = std::find(command.begin(), source, "--standalone"); alone != source && plan.nodes > 1)
      command.erase(alone);
  }
  Strings container;
  if (!image.empty())
    container = {"apptainer", "exec", plan.offer ? std::string(plan.vendor->container_option) : "", image};
  std::erase(container, "");
  const auto lead = container.empty() ? "" : command_line(container) + " ";
  Strings check{gpuready, "check"};
  if (plan.offer) append(check, Strings{"--require", std::string(plan.vendor->backend)});
  if (!plan.offer) append(check, Strings{"--gpu", "none"});
  auto run = check;
  run[1] = "run";
  run.emplace_back("--");
  // The active environment is the default, and a program has to be named.
  for (const auto& launch : script.launches)
    append(check, filtered(launch.targets, [&](const auto& target) { return target != script.prefix; }));
  Slots slots{.code = {{"DIRECTIVES", directive_lines(job)},
                       {"SETUP", setup_lines(setting)},
                       {"CHECK", command_line(check)},
                       {"RUN", command_line(run)},
                       {"EACH_NODE", "srun --export=ALL --ntasks=\"$SLURM_JOB_NUM_NODES\" --ntasks-per-node=1"},
                       // Slurm 22.05 and 23.02 do not pass the job's own on.
                       {"SRUN", formatted("srun --export=ALL --cpus-per-task={}", job.value("cpus-per-task"))},
                       {"PASS_SIGNALS", signal_traps(signal)},
                       {"WAIT", wait_lines},
                       {"SHIELD", torchrun_shield(signal)},
                       {"TORCHRUN", lead + command_line(torchrun)},
                       {"USAGE_LOG", setting.options.logs_usage && plan.offer ? usage_log(*plan.vendor) : ""}}};
  if (!setting.command.empty()) slots.code["COMMAND"] = (plan.kind == "torchrun" ? "" : lead) + command_line(command);
  const auto add = [&](std::initializer_list<const char*> names, std::string_view value) {
    for (const auto* name : names) {
      if (!value.empty()) slots.text[name] = value;
    }
  };
  add({"PARTITION", "GPU_PARTITION"}, job.value("partition"));
  add({"GPU", "GPU_TYPE", "GPU_FLAVOR"}, plan.offer ? plan.offer->type : "");
  add({"GPUS"}, std::to_string(plan.gpus_per_node));
  add({"NODES"}, job.value("nodes"));
  add({"TILES"}, std::to_string(plan.tiles));
  add({"TIME"}, job.value("time"));
  add({"NAME", "JOB_NAME"}, job.value("job-name"));
  add({"ACCOUNT"}, job.value("account"));
  add({"ENV", "ENV_PATH"}, script.prefix.empty() ? setting.options.environment : script.prefix);
  add({"GPUREADY"}, gpuready);
  return slots;
}

std::expected<std::string, std::string> fill_template(std::string_view pattern, const Slots& slots) {
  std::string script;
  Strings unfilled;
  const auto text = as_unix_text(pattern);
  for (auto line : split(text, '\n')) {
    const bool is_directive = line.starts_with("#SBATCH");
    const bool was_blank = line.empty();
    std::string filled(line.substr(0, is_directive ? 7 : 0));
    line.remove_prefix(filled.size());
    for (char quote = 0; !line.empty();) {
      const auto plain = line.substr(0, line.find('<', slot_length(line) > 0 ? 0 : 1));
      quote = context_after(plain, quote);
      filled += plain;
      line.remove_prefix(plain.size());
      const auto slot = line.substr(0, slot_length(line));
      if (slot.empty()) continue;
      line.remove_prefix(slot.size());
      const std::string name(slot.substr(1, slot.size() - 2));
      if (slots.text.contains(name)) {
        const auto& value = slots.text.at(name);
        if ((is_directive || quote == '#') && value.find_first_of("\r\n") != std::string::npos)
          return std::unexpected(formatted("the value for {} holds a newline, which cannot stand there", slot));
        filled += quote == '#' ? value : quoted_for(value, quote, is_directive);
      } else if (slots.code.contains(name) && quote == 0) {
        filled += slots.code.at(name);
      } else {
        filled += slot;
        if (quote == 0 || (quote != '#' && lower(name) != name)) add_once(unfilled, name);
      }
    }
    if (!filled.empty() || (was_blank && !script.ends_with("\n\n"))) script += filled + "\n";
  }
  if (!unfilled.empty())
    return std::unexpected(formatted("the template still needs {}",
                                     listed(mapped(unfilled,
                                                   [](const auto& name) {
                                                     return name == "COMMAND" ? "a COMMAND after --"
                                                                              : "--set " + shell_word(name + "=VALUE");
                                                   }),
                                            20)));
  return script.ends_with("\n\n") ? script.substr(0, script.size() - 1) : script;
}

}  // namespace gpuready
