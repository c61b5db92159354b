#include "probes/software/script/shell_state.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "collect/variables.hpp"
#include "probes/software/python/activation.hpp"
#include "probes/software/script/modules.hpp"

namespace gpuready {
namespace {

void replace_all(std::string& text, std::string_view old_text, std::string_view new_text) {
  for (auto place = text.find(old_text); place != std::string::npos;
       place = text.find(old_text, place + new_text.size()))
    text.replace(place, old_text.size(), new_text);
}

}  // namespace

std::string unmarked(std::string text) {
  std::ranges::replace(text, plain_dollar, '$');
  std::ranges::replace(text, plain_backtick, '`');
  return text;
}

ShellState::ShellState(Files& files, const std::string& script)
    : variables(all_variables()), files_(&files), script_folder_(files.real_path(parent_of(script))) {
  std::erase_if(variables.values, [](const auto& pair) { return pair.first.starts_with("SLURM_"); });
  variables.values["PWD"] = variables.values["SLURM_SUBMIT_DIR"] = files.real_path(".");
}

std::optional<std::string> ShellState::expand(const ShellWord& word) const {
  auto text = word.text;
  if (word.raw == "~" || word.raw.starts_with("~/")) text.replace(0, 1, "${HOME}");
  if (text.contains("$(conda info --base)") && !conda_root().empty())
    replace_all(text, "$(conda info --base)", conda_root());
  replace_all(text, "$(pwd)", "${PWD}");
  auto value = expand_variables(text, variables);
  if (!value || value->starts_with('~')) return std::nullopt;
  return unmarked(std::move(*value));
}

std::optional<Strings> ShellState::expand(std::span<const ShellWord> list) const {
  Strings values;
  for (const auto& word : list) {
    const auto value = expand(word);
    if (!value) return std::nullopt;
    append(values, word.raw.find_first_of("\"'\\") == std::string::npos ? words(*value)
                                                                        : std::vector<std::string_view>{*value});
  }
  return values;
}

std::vector<ShellWord> ShellState::split_variables(std::span<const ShellWord> list) const {
  std::vector<ShellWord> all;
  for (const auto& word : list) {
    auto parts = word.raw.starts_with('$') && all.size() < 100 ? expand({&word, 1}) : std::nullopt;
    if (!parts ||
        contains(*parts, true, [](const auto& part) { return part.find_first_of("$`") != std::string::npos; })) {
      all.push_back(word);
    } else {
      append(all, mapped(*parts, [](const std::string& part) { return ShellWord{shell_word(part), part}; }));
    }
  }
  return all;
}

bool ShellState::assign(const ShellWord& assignment, bool is_sure) {
  const std::string name(before(before(assignment.text, "="), "+"));
  ShellWord word{std::string(after(assignment.raw, "=")), std::string(after(assignment.text, "="))};
  replace_all(word.text, ":~/", ":${HOME}/");
  if (before(assignment.text, "=").ends_with('+')) word.text = formatted("${{{}}}{}", name, word.text);
  const auto value = is_sure ? expand(word) : std::nullopt;
  const bool is_search_path =
      contains(std::array{"PATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH", "PYTHONHOME"}, name);
  if (value || !is_search_path) variables.values[name] = value.value_or(unknown_value);
  return value || !is_search_path;
}

bool ShellState::prepare(std::span<const ShellWord> assignments, const LauncherChanges& changes) {
  bool is_known = true;
  for (const auto& assignment : assignments) is_known = assign(assignment, true) && is_known;
  // The shell expands env's words before env removes anything.
  const auto earlier = *this;
  std::erase_if(variables.values, [&](const auto& pair) {
    return !is_among(pair.first, "PWD SLURM_SUBMIT_DIR HOME") && changes.removes(pair.first);
  });
  for (const auto& assignment : changes.assignments) {
    auto state = earlier;
    const std::string name(before(assignment.text, "="));
    is_known = state.assign(assignment, true) && is_known;
    variables.values[name] = state.variables[name];
  }
  if (changes.folder) change_folder(earlier.expand(*changes.folder));
  return is_known;
}

void ShellState::change_folder(const std::optional<std::string>& folder) {
  variables.values["PWD"] = (folder && *folder != "-" ? locate(*folder) : std::nullopt).value_or(unknown_value);
}

std::optional<std::string> ShellState::locate(const std::string& path) const {
  if (path.starts_with('/')) return path;
  if (variables["PWD"] == unknown_value) return std::nullopt;
  const auto here = path_in(variables["PWD"], path);
  const auto beside = path_in(script_folder_, path);
  const bool has_moved = variables["PWD"] != variables["SLURM_SUBMIT_DIR"];
  return tidy_path(has_moved || files_->exists(here) || !files_->exists(beside) ? here : beside);
}

std::optional<Interpreter> ShellState::find_environment(const std::string& name) const {
  if (!name.contains('/')) {
    if (auto named = interpreter_named(*files_, name, known_variables())) return std::move(*named);
  }
  const auto path = locate(name);
  return path ? interpreter_at(*files_, *path, known_variables()) : std::nullopt;
}

std::string ShellState::conda_root() const {
  const auto program = files_->find_program("conda", variables["PATH"]).value_or(std::string(variables["CONDA_EXE"]));
  return program.empty() ? "" : parent_of(parent_of(files_->real_path(program)));
}

void ShellState::deactivate(const std::string& variable) {
  const auto bin = path_in(variables[variable], "bin");
  if (!variables.has(variable)) return;
  Strings kept;
  append(kept, filtered(words(variables["PATH"], ":"), [&](auto entry) { return entry != bin; }));
  variables.values["PATH"] = join(kept, ":");
  variables.values.erase(variable);
}

void ShellState::activate(const Environment& environment) {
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

Variables ShellState::known_variables() const {
  auto known = allowed_among(variables);
  std::erase_if(known.values, [](const auto& pair) { return pair.second == unknown_value; });
  return known;
}

Strings ShellState::activation_lines(const Environment& environment) const {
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
