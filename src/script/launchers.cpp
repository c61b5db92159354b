// What the commands of a job script are for.
#include <array>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "script/sbatch_options.hpp"
#include "script/shell.hpp"

namespace gpuready {
namespace {

// How many of the words after an option are its value.
std::size_t values_after(std::string_view launcher, std::string_view option) {
  if (option.contains('=') && option.starts_with("--")) return 0;
  if (launcher == "srun") {
    const auto known = option.starts_with("--") ? options_starting(option.substr(2)) : std::vector<SbatchOption>{};
    if (option.size() == 2) return option_lettered(option[1]).value_or(SbatchOption{}).value == Value::required ? 1 : 0;
    const bool has_value = known.size() == 1 && known.front().value == Value::required;
    return has_value ||
                   contains(std::array{"--mpi", "--cpu-bind", "--cpu_bind", "--ntasks", "--gpus", "--gres", "--mem"},
                            option)
               ? 1
               : 0;
  }
  if (launcher == "taskset" || launcher == "setsid" || launcher == "chrt") return 0;
  if (contains(std::array{"-mca", "--mca", "-genv", "-env"}, option)) return 2;
  const auto name = option.substr(std::min(option.find_first_not_of('-'), option.size()));
  const auto valued = words(launcher.starts_with("mpi") ? "n np N ppn c x H f host hosts hostfile machinefile map-by "
                                                          "bind-to rank-by wdir npernode d depth cpu-bind bootstrap"
                                                        : "u unset C chdir n o f s k c N m");
  return contains(valued, name) ? 1 : 0;
}

}  // namespace

std::vector<ShellWord> as_shell_words(const Strings& arguments) {
  return mapped(arguments, [](const std::string& word) { return ShellWord{word, word}; });
}

std::span<const ShellWord> unwrapped(std::span<const ShellWord> words) {
  constexpr std::array launchers{"srun",    "mpirun",  "mpiexec", "mpiexec.hydra", "ibrun",  "env",
                                 "time",    "exec",    "nohup",   "nice",          "stdbuf", "timeout",
                                 "numactl", "taskset", "setsid",  "ionice",        "chrt"};
  while (!words.empty()) {
    const auto name = name_of(words.front().text);
    // bash -c 'setting && exec "$@"' NAME COMMAND...
    if (name == "bash" && words.size() > 4 && words[1].text == "-c" && words[2].raw.contains("\"$@\"")) {
      words = words.subspan(4);
      continue;
    }
    const auto divider = std::ranges::find(words, "--", &ShellWord::text);
    if (name == "gpuready" && words.size() > 1 && words[1].text == "run" && divider != words.end()) {
      words = {divider + 1, words.end()};
      continue;
    }
    if (!contains(launchers, name)) break;
    std::size_t next = 1;
    while (next < words.size() && (words[next].text.starts_with('-') || words[next].text.contains('=')))
      next += 1 + (words[next].text.starts_with('-') ? values_after(name, words[next].text) : 0);
    words = words.subspan(
        std::min(next + (name == "timeout" || name == "taskset" || name == "chrt" ? 1 : 0), words.size()));
  }
  return words;
}

bool VariableChanges::removes(std::string_view name) const { return clears || contains(unset, name); }

VariableChanges changes_by_env(std::span<const ShellWord> words) {
  VariableChanges changes;
  bool is_envs = false;
  const auto own = words.first(words.size() - unwrapped(words).size());
  for (auto word = own.begin(); word != own.end(); ++word) {
    const auto& text = word->text;
    if (!is_envs || (!text.starts_with('-') && !text.contains('='))) {
      is_envs = name_of(text) == "env";
    } else if (!text.starts_with('-')) {
      changes.assignments.push_back(*word);
    } else if (values_after("env", text) == 1 && word + 1 != own.end()) {
      ++word;
      if (is_among(text, "-u --unset")) changes.unset.push_back(word->text);
    } else if (text.starts_with("-u") || text.starts_with("--unset=")) {
      changes.unset.emplace_back(text.starts_with("-u") ? text.substr(2) : after(text, "="));
    } else {
      changes.clears = changes.clears || is_among(text, "- -i --ignore-environment");
    }
  }
  return changes;
}

std::optional<int> processes_on_node(std::span<const ShellWord> words, bool counts_mpi) {
  for (std::size_t index = 1; index < words.size(); ++index) {
    const auto option = before(words[index].text, "=");
    const bool is_mpi = name_of(words.front().text).starts_with("mpi") &&
                        (option == "-ppn" || option == "--ppn" || option == "--npernode");
    if (option != "--nproc_per_node" && option != "--nproc-per-node" && !(is_mpi && counts_mpi)) continue;
    return parse_number(option != words[index].text ? after(words[index].text, "=")
                        : index + 1 < words.size()  ? words[index + 1].text
                                                    : std::string_view());
  }
  return std::nullopt;
}

bool is_housekeeping(std::string_view command) {
  static const auto names = words(
      "echo printf date hostname pwd cd pushd popd ls set export unset ulimit umask trap true : [ [[ test sleep which "
      "type command kill pkill module ml source . conda mamba micromamba deactivate nvidia-smi rocm-smi xpu-smi hl-smi "
      "scontrol squeue sacct sstat seff jobstats printenv uname whoami id lscpu free df local declare readonly shopt "
      "read "
      "shift exit return wait mkdir rm cp mv rsync tee cat grep head tail sed awk cut sort tr paste gpuready eval");
  return command.empty() || contains(names, name_of(command));
}

std::string interpreter_of(std::string_view script) {
  for (const auto word : words(after(before(script, "\n"), "#!"))) {
    if (name_of(word) != "env" && !word.starts_with('-')) return std::string(name_of(word));
  }
  return "bash";
}

bool is_bourne_shell(std::string_view interpreter) {
  return contains(std::array{"bash", "sh", "dash", "zsh", "ksh"}, interpreter);
}

}  // namespace gpuready
