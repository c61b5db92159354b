// The variables and folder that a command of a script is started with, and what environments make of them.
#pragma once

#include "base/files.hpp"
#include "model/scheduler.hpp"
#include "python/interpreter.hpp"
#include "shell/launchers.hpp"
#include "shell/state.hpp"

namespace gpuready {

bool is_search_path(std::string_view name);

class Setting {
 public:
  Setting(Files& files, const std::string& script);

  // Those that are exported. A value may be partly known.
  Variables variables;

  // Forgets what only a job that has started can tell.
  void await_job(const Scheduler& scheduler);
  // Makes the changes of a command's launchers. False if a search path gets a value that is unknown.
  bool apply(const LauncherChanges& changes);
  // The entries of PATH that are known.
  [[nodiscard]] std::string path() const { return known_entries(variables["PATH"]); }
  // From the current folder, or else the script's. Nothing if the path or the current folder is unknown.
  [[nodiscard]] std::optional<std::string> locate(const std::string& path) const {
    return locate_from(variables["PWD"], path);
  }
  [[nodiscard]] std::optional<std::string> locate_from(std::string_view folder, const std::string& path) const;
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
  std::string submit_folder_;
};

// The fix for what was not found here.
inline constexpr const char* unless_on_nodes = "Correct the name, unless only the nodes have it.";

}  // namespace gpuready
