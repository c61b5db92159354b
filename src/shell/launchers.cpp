#include "shell/launchers.hpp"

#include <array>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "script/sbatch_options.hpp"

namespace gpuready {
namespace {

// How many of the words after an option are its value.
std::size_t values_after(std::string_view launcher, std::string_view option) {
  if (option.contains('=') && option.starts_with("--")) return 0;
  if (launcher == "srun") {
    // srun's own, those of common plugins, and those that other names start with.
    if (is_among(
            option,
            "-W -r -T --wait --relative --threads --jobid --mpi --cpu-bind --cpu_bind --prolog --epilog "
            "--task-prolog --task-epilog --het-group --slurmd-debug --msg-timeout --environment "
            "--container --container-image --container-mounts --container-name --container-workdir --container-env "
            "--ntasks --gpus --gres --mem --export --time"))
      return 1;
    if (option.size() == 2) return option_lettered(option[1]).value_or(SbatchOption{}).value == Value::required ? 1 : 0;
    const auto known = option.starts_with("--") ? options_starting(option.substr(2)) : std::vector<SbatchOption>{};
    return known.size() == 1 && known.front().value == Value::required ? 1 : 0;
  }
  if (launcher == "taskset" || launcher == "setsid" || launcher == "chrt") return 0;
  if (contains(std::array{"-mca", "--mca", "-genv", "-env"}, option)) return 2;
  const auto name = option.substr(std::min(option.find_first_not_of('-'), option.size()));
  const auto valued = words(launcher.starts_with("mpi") ? "n np N ppn c x H f host hosts hostfile machinefile map-by "
                                                          "bind-to rank-by wdir npernode d depth cpu-bind bootstrap"
                                                        : "u unset C chdir n o f s k c N m");
  return contains(valued, name) ? 1 : 0;
}

// Of the first word, written as -xVALUE, --name=VALUE or with VALUE as the next word.
std::optional<ShellWord> option_value(std::span<const ShellWord> words, std::string_view names) {
  const auto& [raw, text] = words.front();
  if (is_among(text, names)) return words.size() > 1 ? std::optional(words[1]) : std::nullopt;
  if (is_among(before(text, "="), names)) return ShellWord{std::string(after(raw, "=")), std::string(after(text, "="))};
  if (text.size() > 2 && is_among(text.substr(0, 2), names)) return ShellWord{raw.substr(2), text.substr(2)};
  return std::nullopt;
}

bool has_unknown_effect(std::string_view launcher, std::span<const ShellWord> words) {
  const auto option = before(words.front().text, "=");
  if (launcher == "srun" && option == "--export")
    return !contains(split(option_value(words, "--export").value_or(ShellWord{}).text, ','), "ALL");
  if (launcher == "srun") return is_among(option, "--task-prolog --multi-prog --bcast --uenv --view");
  if (launcher == "env") return option.starts_with("-S") || option == "--split-string";
  // As in: bash -c 'SETTING; exec "$@"'
  if (launcher == "bash") return true;
  return launcher.starts_with("mpi") &&
         (option.contains("env") || is_among(option, "-x --x -prefix --prefix -path --path -app --app -configfile"));
}

void apply_option(std::string_view launcher, std::span<const ShellWord> words, LauncherChanges& changes) {
  const auto* moving = launcher == "env" ? "-C --chdir" : launcher == "srun" ? "-D --chdir" : "-wdir --wdir";
  if (auto folder = option_value(words, moving)) changes.folder = std::move(folder);
  if (const auto list = launcher == "srun" ? option_value(words, "--export") : std::nullopt) {
    for (const auto item : split(list->text, ',')) {
      if (item.contains('=')) changes.assignments.push_back({std::string(item), std::string(item)});
    }
  }
  if (launcher == "srun" && option_value(words, "--container --container-image --container-name --environment"))
    changes.enters_container = true;
  changes.is_partial = changes.is_partial || has_unknown_effect(launcher, words);
  if (launcher != "env") return;
  if (const auto name = option_value(words, "-u --unset")) changes.unset.push_back(name->text);
  changes.clears = changes.clears || is_among(words.front().text, "- -i --ignore-environment");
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
    if (name == "bash" && words.size() > 4 && words[1].text == "-c" && words[2].raw.contains("\"$@\"") &&
        !words[2].raw.contains("activate") && !words[2].raw.contains("module ")) {
      words = words.subspan(4);
      continue;
    }
    const auto divider = name == "gpuready" ? std::ranges::find(words, "--", &ShellWord::text) : words.end();
    if (words.size() > 1 && words[1].text == "run" && divider != words.end()) {
      words = {divider + 1, words.end()};
      continue;
    }
    const bool only_runs = name == "command" && words.size() > 1 && !words[1].text.starts_with('-');
    if (!contains(launchers, name) && !only_runs) break;
    std::size_t next = 1;
    while (next < words.size() && (words[next].text.starts_with('-') || words[next].text.contains('=')))
      next += 1 + (words[next].text.starts_with('-') ? values_after(name, words[next].text) : 0);
    words = words.subspan(
        std::min(next + (name == "timeout" || name == "taskset" || name == "chrt" ? 1 : 0), words.size()));
  }
  return words;
}

std::span<const ShellWord> behind_env(std::span<const ShellWord> words) {
  return !words.empty() && name_of(words.front().text) == "env" ? unwrapped(words) : words;
}

bool LauncherChanges::removes(std::string_view name) const { return clears || contains(unset, name); }

LauncherChanges changes_by_launchers(std::span<const ShellWord> words) {
  LauncherChanges changes;
  std::string_view launcher;
  const auto own = words.first(words.size() - unwrapped(words).size());
  for (std::size_t index = 0; index < own.size(); ++index) {
    const auto& text = own[index].text;
    if (text.starts_with('-')) {
      apply_option(launcher, own.subspan(index), changes);
      if (is_among(launcher, "env srun") || launcher.starts_with("mpi")) index += values_after(launcher, text);
    } else if (!text.contains('=')) {
      launcher = is_digit((text + " ")[0]) ? launcher : name_of(text);
    } else if (launcher == "env") {
      changes.assignments.push_back(own[index]);
    }
  }
  return changes;
}

std::optional<ManagedCall> read_managed_call(std::span<const ShellWord> words) {
  if (words.size() < 2 || words[1].text != "run") return std::nullopt;
  ManagedCall call{.manager = name_of(words[0].text)};
  if (is_among(call.manager, "uv pixi poetry pipenv hatch pdm")) return call;
  call.is_conda = is_among(call.manager, "conda mamba micromamba $CONDA_EXE $MAMBA_EXE");
  if (!call.is_conda) return std::nullopt;
  for (words = words.subspan(2); !words.empty() && words.front().text.starts_with('-');) {
    if (auto name = option_value(words, "-n --name -p --prefix")) call.environment = std::move(name);
    const bool has_value = is_among(words.front().text, "-n --name -p --prefix --cwd -r --root-prefix -a -e --env");
    if (option_value(words, "--cwd -r --root-prefix -e --env") || words.front().text == "--clean-env")
      call.has_other_settings = true;
    words = words.subspan(has_value && words.size() > 1 ? 2 : 1);
  }
  call.command = words;
  return call;
}

std::size_t torchrun_length(std::span<const ShellWord> words) {
  const auto inner = behind_env(words);
  const auto skipped = words.size() - inner.size();
  const auto program = inner.empty() ? "" : name_of(inner.front().text);
  if (program == "torchrun") return skipped + 1;
  for (std::size_t index = 1; program.starts_with("python") && index + 1 < inner.size(); ++index) {
    if (inner[index].text == "-m" && is_among(inner[index + 1].text, "torch.distributed.run torch.distributed.launch"))
      return skipped + index + 2;
    if (!inner[index].text.starts_with('-')) break;
  }
  return 0;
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
      "read shift exit return wait mkdir rm cp mv rsync tee cat grep head tail sed awk cut sort tr paste gpuready eval "
      "(( continue break mapfile readarray let getopts alias unalias typeset dirs hash jobs disown false times");
  return command.empty() || contains(names, name_of(command));
}

bool is_work(std::span<const ShellWord> words) {
  const auto inner = unwrapped(words);
  return !inner.empty() && (!is_housekeeping(inner.front().text) || read_managed_call(inner));
}

}  // namespace gpuready
