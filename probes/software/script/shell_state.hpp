// The variables and folder that a script's shell would have.
#pragma once

#include "base/files.hpp"
#include "probes/software/python/interpreter.hpp"
#include "script/launchers.hpp"

namespace gpuready {

// A value that only the job can tell, as expand_variables marks it.
inline constexpr const char* unknown_value = "\n";

// A word's text, with the characters that quoting had made plain.
std::string unmarked(std::string text);

class ShellState {
 public:
  ShellState(Files& files, const std::string& script);

  Variables variables;

  // Nothing if only a shell could tell.
  [[nodiscard]] std::optional<std::string> expand(const ShellWord& word) const;
  [[nodiscard]] std::optional<Strings> expand(std::span<const ShellWord> words) const;
  // With the words that known variables hold in their place, as in: srun $OPTIONS $COMMAND
  [[nodiscard]] std::vector<ShellWord> split_variables(std::span<const ShellWord> words) const;
  // False if it gives a search path a value that is unknown.
  bool assign(const ShellWord& assignment, bool is_sure);
  // Makes the changes that hold only for this command: its assignments, and those of its launchers. False as for
  // assign.
  bool prepare(std::span<const ShellWord> assignments, const LauncherChanges& changes);
  void change_folder(const std::optional<std::string>& folder);
  // From the current folder, or else the script's. Nothing if the current folder is unknown.
  [[nodiscard]] std::optional<std::string> locate(const std::string& path) const;
  // By path or by name.
  [[nodiscard]] std::optional<Interpreter> find_environment(const std::string& name) const;
  // The installation that has conda, or nothing.
  [[nodiscard]] std::string conda_root() const;
  void activate(const Environment& environment);
  void deactivate(const std::string& variable);
  // Those that may be recorded.
  [[nodiscard]] Variables known_variables() const;
  // The lines with which a batch script activates it.
  [[nodiscard]] Strings activation_lines(const Environment& environment) const;

 private:
  Files* files_;
  std::string script_folder_;
};

}  // namespace gpuready
