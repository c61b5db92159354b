// What a command is for, and what it starts in its turn.
#pragma once

#include <span>

#include "shell/outline.hpp"

namespace gpuready {

// Arguments that a shell has already expanded.
std::vector<ShellWord> as_shell_words(const Strings& arguments);
// The command that is really started: what is left after srun, mpirun, env, time and their options.
std::span<const ShellWord> unwrapped(std::span<const ShellWord> words);

// The same for a command that starts with `env`. Any other is left whole.
std::span<const ShellWord> behind_env(std::span<const ShellWord> words);

// What those launchers do to the command's variables and folder.
struct LauncherChanges {
  // By a plugin of Slurm's, such as Pyxis.
  bool enters_container = false;
  // They change its setting in further ways, which are not worked out.
  bool is_partial = false;
  bool clears = false;
  Strings unset;
  std::vector<ShellWord> assignments;
  std::optional<ShellWord> folder;

  [[nodiscard]] bool removes(std::string_view name) const;
};
LauncherChanges changes_by_launchers(std::span<const ShellWord> words);

// As in `conda run -n train python a.py`, or `uv run a.py`.
struct ManagedCall {
  std::string_view manager;
  bool is_conda = false;
  // These two are known only for conda. No environment means the active one.
  std::optional<ShellWord> environment;
  std::span<const ShellWord> command;
  // It names another root, folder or variable too.
  bool has_other_settings = false;
};
std::optional<ManagedCall> read_managed_call(std::span<const ShellWord> words);

// How many of the first words spell torchrun, in any of its forms. 0 if they do not.
std::size_t torchrun_length(std::span<const ShellWord> words);
// How many torchrun would start, or with `counts_mpi` mpirun too.
std::optional<int> processes_on_node(std::span<const ShellWord> words, bool counts_mpi);
// It does no work of its own, as echo and cd do not.
bool is_housekeeping(std::string_view command);
// Whether a command, without its launchers, is more than that.
bool is_work(std::span<const ShellWord> words);

}  // namespace gpuready
