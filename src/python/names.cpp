// Environments known by name: conda's, and Jupyter's kernels.
#include <nlohmann/json.hpp>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "python/activation.hpp"
#include "python/interpreter.hpp"
#include "python/program.hpp"

namespace gpuready {
namespace {

// The items of `envs_dirs`, written as a block list or in brackets.
Strings configured_folders(Files& files, std::string_view condarc, const Variables& variables) {
  Strings folders;
  for (const auto line : split(after(condarc, "envs_dirs:"), '\n')) {
    const auto item = trim(before(line, "#"));
    if (!item.empty() && !item.starts_with('-') && !item.starts_with('[')) break;
    for (const auto word : words(item.substr(item.starts_with('-') ? 1 : 0), "[],\"'")) {
      const auto folder = trim(word);
      const auto spelled = folder.starts_with('~') ? "$HOME" + std::string(folder.substr(1)) : std::string(folder);
      if (const auto expanded = expand_variables(files, spelled, variables); expanded && !folder.empty())
        folders.push_back(*expanded);
    }
  }
  return folders;
}

Strings conda_roots(Files& files, const Variables& variables) {
  Strings roots;
  if (!variables["CONDA_EXE"].empty()) roots.push_back(parent_of(parent_of(variables["CONDA_EXE"])));
  if (!variables["MAMBA_ROOT_PREFIX"].empty()) roots.emplace_back(variables["MAMBA_ROOT_PREFIX"]);
  if (const auto conda = files.find_program("conda", variables["PATH"])) roots.push_back(parent_of(parent_of(*conda)));
  if (const auto active = variables["CONDA_PREFIX"]; !active.empty()) {
    roots.emplace_back(name_of(parent_of(active)) == "envs" ? parent_of(parent_of(active)) : active);
  }
  for (const auto* usual :
       {".conda", "miniforge3", "miniconda3", "anaconda3", "mambaforge", "micromamba", ".local/share/mamba"}) {
    roots.push_back(path_in(variables["HOME"], usual));
  }
  return roots;
}

std::optional<std::string> conda_prefix(Files& files, const std::string& name, const Variables& variables) {
  const auto roots = conda_roots(files, variables);
  Strings folders;
  for (const auto* variable : {"CONDA_ENVS_PATH", "CONDA_ENVS_DIRS"}) append(folders, words(variables[variable], ":"));
  const std::string home(variables["HOME"]);
  for (const auto& condarc :
       {std::string(variables["CONDARC"]), home + "/.condarc", home + "/.mambarc", roots.front() + "/.condarc"}) {
    append(folders, configured_folders(files, files.text(condarc), variables));
  }
  for (const auto& root : roots) folders.push_back(root + "/envs");
  auto candidates = name == "base" ? roots : mapped(folders, [&](const auto& folder) { return path_in(folder, name); });
  const auto registry = files.text(home + "/.conda/environments.txt");
  for (const auto line : words(registry, "\r\n")) {
    if (name_of(line) == name) candidates.emplace_back(line);
  }
  const auto found =
      std::ranges::find_if(candidates, [&](const auto& prefix) { return files.is_folder(prefix + "/conda-meta"); });
  return found == candidates.end() ? std::nullopt : std::optional(*found);
}

// The data folders of Jupyter, in its own order.
Strings jupyter_folders(const Variables& variables) {
  Strings folders;
  append(folders, words(variables["JUPYTER_PATH"], ":"));
  for (const auto* prefix : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (!variables[prefix].empty()) folders.push_back(path_in(variables[prefix], "share/jupyter"));
  }
  const auto data = variables["XDG_DATA_HOME"].empty() ? path_in(variables["HOME"], ".local/share")
                                                       : std::string(variables["XDG_DATA_HOME"]);
  folders.push_back(variables["JUPYTER_DATA_DIR"].empty() ? data + "/jupyter"
                                                          : std::string(variables["JUPYTER_DATA_DIR"]));
  append(folders, Strings{"/usr/local/share/jupyter", "/usr/share/jupyter"});
  return folders;
}

std::expected<Interpreter, std::string> from_kernel(Files& files, const std::string& file,
                                                    const std::string& data_folder, const Variables& variables) {
  const auto kernel = nlohmann::json::parse(files.text(file), nullptr, false);
  const nlohmann::json::json_pointer command("/argv/0");
  if (!kernel.is_object() || !kernel.contains(command) || !kernel[command].is_string()) {
    return std::unexpected(formatted("is a Jupyter kernel whose {} is not valid JSON with an \"argv\" list", file));
  }
  std::string python = kernel[command];
  if (!python.contains('/')) {
    const auto beside = formatted("{}/bin:{}", parent_of(parent_of(data_folder)), variables["PATH"]);
    python = files.find_program(python, beside).value_or(python);
  }
  auto interpreter = interpreter_at(files, python, variables);
  if (!interpreter) {
    return std::unexpected(
        formatted("is a Jupyter kernel that starts {}, which {}; name its environment's folder instead", python,
                  files.exists(python) ? "is not a Python" : "does not exist"));
  }
  // Jupyter activates nothing: the kernel gets the server's variables and those in its file.
  interpreter->variables = variables;
  interpreter->environment.unfollowed_script.clear();
  const auto settings = kernel.value("env", nlohmann::json::object());
  for (const auto& item : settings.items()) {
    if (!item.value().is_string()) continue;
    const std::string text = item.value();
    interpreter->variables.values[item.key()] = expand_variables(files, text, variables).value_or(text);
  }
  return *interpreter;
}

}  // namespace

std::expected<Interpreter, std::string> interpreter_named(Files& files, const std::string& name,
                                                          const Variables& variables) {
  if (const auto prefix = conda_prefix(files, name, variables)) {
    if (auto interpreter = interpreter_at(files, *prefix, variables)) return *interpreter;
  }
  for (const auto& folder : jupyter_folders(variables)) {
    for (const auto& kernel : files.glob(folder + "/kernels", "*")) {
      if (lower(name_of(kernel)) == lower(name)) return from_kernel(files, kernel + "/kernel.json", folder, variables);
    }
  }
  if (const auto program = name.starts_with("python") ? files.find_program(name, variables["PATH"]) : std::nullopt) {
    if (auto interpreter = interpreter_at(files, *program, variables)) return *interpreter;
  }
  return std::unexpected("is no file or folder here, no conda environment and no Jupyter kernel");
}

Strings environments_with(Files& files, const std::string& module, const std::string& prefix,
                          const Variables& variables) {
  constexpr std::size_t most_looked_at = 64;
  const std::string home(variables["HOME"]);
  Strings prefixes;
  append(prefixes, words(files.text(home + "/.conda/environments.txt"), "\r\n"));
  for (const auto* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) prefixes.emplace_back(variables[name]);
  auto holders = mapped(conda_roots(files, variables), [](const std::string& root) { return root + "/envs"; });
  append(holders, Strings{parent_of(prefix), files.real_path("."), home + "/envs", home + "/venvs",
                          home + "/.virtualenvs", home + "/.conda/envs"});
  for (const auto& holder : holders) {
    for (const auto& entry :
         holder.size() > 1 ? files.list(holder).value_or(std::vector<FolderEntry>{}) : std::vector<FolderEntry>{}) {
      if (entry.kind == FileKind::folder) add_once(prefixes, path_in(holder, entry.name));
      if (prefixes.size() >= most_looked_at) break;
    }
  }
  Strings found;
  for (const auto& other : prefixes) {
    const auto has_it = [&](const std::string& library) {
      return files.exists(formatted("{}/site-packages/{}", library, module));
    };
    if (!other.empty() && other != prefix && std::ranges::any_of(files.glob(other + "/lib", "python3*"), has_it))
      add_once(found, other);
  }
  return found;
}

std::optional<std::string> project_environment(Files& files, const std::string& folder) {
  if (!files.exists(folder + "/pyproject.toml") && !files.exists(folder + "/pixi.toml")) return std::nullopt;
  for (const auto* place : {".pixi/envs/default", ".venv"}) {
    if (auto prefix = path_in(folder, place); files.is_folder(prefix)) return prefix;
  }
  return std::nullopt;
}

std::optional<Interpreter> interpreter_for_source(Files& files, const std::string& path, const Variables& variables) {
  if (path.ends_with(".ipynb")) {
    const auto notebook = nlohmann::json::parse(files.text(path, largest_notebook_bytes), nullptr, false);
    const nlohmann::json::json_pointer kernel("/metadata/kernelspec/name");
    // "python3" is whichever Python runs Jupyter.
    if (notebook.is_object() && notebook.contains(kernel) && notebook[kernel].is_string() &&
        notebook[kernel] != "python3") {
      if (auto named = interpreter_named(files, notebook[kernel], variables)) return *named;
    }
  }
  const bool is_activated = variables.has("VIRTUAL_ENV") ||
                            (variables.has("CONDA_PREFIX") && name_of(parent_of(variables["CONDA_PREFIX"])) == "envs");
  for (auto folder = parent_of(files.real_path(path)); !is_activated && folder.size() > 1; folder = parent_of(folder)) {
    if (const auto prefix = project_environment(files, folder)) return interpreter_at(files, *prefix, variables);
  }
  return active_interpreter(files, variables);
}

}  // namespace gpuready
