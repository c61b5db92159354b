#include "probes/software/script/setting.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "collect/variables.hpp"
#include "probes/software/script/modules.hpp"
#include "python/activation.hpp"

namespace gpuready {

bool is_search_path(std::string_view name) {
  return is_among(name, "PATH LD_LIBRARY_PATH LD_PRELOAD PYTHONPATH PYTHONHOME");
}

Setting::Setting(Files& files, const std::string& script)
    : variables(all_variables()),
      files_(&files),
      script_folder_(files.real_path(parent_of(script))),
      submit_folder_(files.real_path(".")) {
  variables.values["PWD"] = submit_folder_;
}

void Setting::await_job(const Scheduler& scheduler) {
  std::erase_if(variables.values, [&](const auto& pair) {
    return pair.first.starts_with(scheduler.prefix) || is_among(pair.first, "PS1 OLDPWD HOSTNAME");
  });
  if (!scheduler.folder_variable.empty()) variables.values[std::string(scheduler.folder_variable)] = submit_folder_;
}

bool Setting::apply(const LauncherChanges& changes) {
  std::erase_if(variables.values,
                [&](const auto& pair) { return !is_among(pair.first, "PWD HOME") && changes.removes(pair.first); });
  bool is_whole = true;
  for (const auto& assignment : changes.assignments) {
    const std::string name(before(assignment.text, "="));
    variables.values[name] = after(assignment.text, "=");
    is_whole = is_whole && (is_known(assignment.text) || !is_search_path(name));
  }
  if (changes.folder) variables.values["PWD"] = locate(changes.folder->text).value_or(unknown_text);
  return is_whole;
}

std::optional<std::string> Setting::locate_from(std::string_view folder, const std::string& path) const {
  if (path.starts_with('/')) return if_known(path);
  if (!is_known(folder) || !is_known(path)) return std::nullopt;
  const auto here = path_in(folder, path);
  const auto beside = path_in(script_folder_, path);
  return tidy_path(folder != submit_folder_ || files_->exists(here) || !files_->exists(beside) ? here : beside);
}

std::optional<Interpreter> Setting::find_environment(const std::string& name) const {
  if (!name.contains('/')) {
    if (auto named = interpreter_named(*files_, name, known_variables())) return std::move(*named);
  }
  const auto prefix = locate(name);
  return prefix ? interpreter_at(*files_, *prefix, known_variables()) : std::nullopt;
}

std::string Setting::conda_root() const {
  const auto program = files_->find_program("conda", path()).value_or(if_known(variables["CONDA_EXE"]).value_or(""));
  return program.empty() ? "" : parent_of(parent_of(files_->real_path(program)));
}

void Setting::deactivate(const std::string& variable) {
  const auto bin = path_in(variables[variable], "bin");
  if (!variables.has(variable)) return;
  Strings kept;
  append(kept, filtered(words(variables["PATH"], ":"), [&](auto entry) { return entry != bin; }));
  variables.values["PATH"] = join(kept, ":");
  variables.values.erase(variable);
}

void Setting::activate(const Environment& environment) {
  const bool is_conda = environment.kind == EnvironmentKind::conda;
  deactivate("VIRTUAL_ENV");
  if (const auto root = conda_root(); !root.empty()) variables.values["CONDA_EXE"] = root + "/bin/conda";
  if (is_conda) deactivate("CONDA_PREFIX");
  variables.values["PATH"] = formatted("{}/bin:{}", environment.prefix, variables["PATH"]);
  if (is_conda) {
    apply_activation(*files_, environment.prefix, variables);
  } else {
    variables.values["VIRTUAL_ENV"] = environment.prefix;
    variables.values.erase("PYTHONHOME");
  }
}

Variables Setting::known_variables() const {
  auto known = allowed_among(variables);
  for (auto& [name, value] : known.values) {
    if (is_search_path(name) && name != "PYTHONHOME") value = known_entries(value);
  }
  std::erase_if(known.values, [](const auto& pair) { return !is_known(pair.second); });
  return known;
}

Strings Setting::activation_lines(const Environment& environment) const {
  const auto& prefix = environment.prefix;
  const auto sourcing = [](const std::string& path) {
    return "# shellcheck source=/dev/null\nsource " + script_word(path);
  };
  const auto first_on_path = formatted("export PATH={}:\"$PATH\"", script_word(prefix + "/bin"));
  if (environment.kind != EnvironmentKind::conda)
    return {files_->exists(prefix + "/pyvenv.cfg") && files_->exists(prefix + "/bin/activate")
                ? sourcing(prefix + "/bin/activate")
                : first_on_path};
  for (const auto& root : {conda_root(), parent_of(parent_of(prefix)), prefix}) {
    if (const auto hook = root + "/etc/profile.d/conda.sh"; !root.empty() && files_->exists(hook))
      return {sourcing(hook), "conda activate " + script_word(prefix)};
  }
  // With no conda, these are the steps that it would take.
  Strings lines{"export CONDA_PREFIX=" + script_word(prefix), first_on_path};
  append(lines, mapped(files_->glob(prefix + "/etc/conda/activate.d", "*.sh"), sourcing));
  return lines;
}

}  // namespace gpuready
