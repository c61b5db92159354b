#include "python/interpreter.hpp"

#include <filesystem>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "python/activation.hpp"

namespace gpuready {
namespace {

std::string absolute(const std::string& path) {
  std::error_code ignored;
  return tidy_path(path_in(std::filesystem::current_path(ignored).string(), path));
}

bool is_python_name(std::string_view name) {
  return name.starts_with("python") && name.substr(6).find_first_not_of("0123456789.tm") == std::string_view::npos;
}

std::optional<Version> version_in(std::string_view library_name) {
  const auto version = Version::parse(after(library_name, "python"));
  return version && version->has_minor() ? version : std::nullopt;
}

// pyenv's `python` is a script that picks an installation.
std::optional<std::string> behind_pyenv_shim(Files& files, const std::string& shim, const Variables& variables) {
  const auto root = parent_of(parent_of(shim));
  std::string choice(variables["PYENV_VERSION"]);
  for (auto folder = absolute("."); choice.empty() && folder != "/"; folder = parent_of(folder)) {
    choice = files.text(path_in(folder, ".python-version"));
  }
  if (choice.empty()) choice = files.text(path_in(root, "version"));
  for (const auto version : words(choice, ": \r\n")) {
    auto python = formatted("{}/versions/{}/bin/{}", root, version, name_of(shim));
    if (files.exists(python)) return python;
  }
  return std::nullopt;
}

std::optional<std::string> python_on_path(Files& files, const Variables& variables) {
  for (const auto* name : {"python", "python3"}) {
    auto python = files.find_program(name, variables["PATH"]);
    if (python && name_of(parent_of(*python)) == "shims") python = behind_pyenv_shim(files, *python, variables);
    if (python) return absolute(*python);
  }
  return std::nullopt;
}

// conda also has a link lib/python3.1, so the interpreter's real name comes first.
std::string find_library_name(Files& files, const Environment& environment, std::string_view configuration) {
  const auto has_packages = [&](const std::string& name) {
    return files.is_folder(formatted("{}/lib/{}", environment.prefix, name)) ||
           files.is_folder(formatted("{}/lib64/{}", environment.prefix, name));
  };
  Strings names{std::string(before(name_of(files.real_path(environment.python)), "m"))};
  for (const auto* key : {"version", "version_info"}) {
    if (const auto version = Version::parse(keyed_value(configuration, key, '=').value_or(""))) {
      names.push_back(formatted("python{}", version->major_minor()));
    }
  }
  for (const auto& name : names) {
    if (version_in(name) && has_packages(name)) return name;
  }
  std::string newest;
  for (const auto& folder : files.glob(path_in(environment.prefix, "lib"), "python[23].*")) {
    if (version_in(name_of(folder)) > version_in(newest)) newest = name_of(folder);
  }
  return newest;
}

void check_python(Files& files, Interpreter& interpreter) {
  auto& environment = interpreter.environment;
  const bool is_venv = environment.is_venv();
  const auto found = files.info(environment.python);
  if (!found && (is_venv || !interpreter.library_name.empty())) {
    std::error_code error;
    const auto target = std::filesystem::read_symlink(environment.python, error).string();
    const auto dangling = formatted("is a link to {}, which {}", target, found.error().reason);
    environment.broken_python = {.path = environment.python, .reason = error ? found.error().reason : dangling};
  }
  // A venv follows its link to whatever the system's python3 has since become.
  const auto actual = version_in(name_of(files.real_path(environment.python)));
  if (found && is_venv && actual && environment.python_version && actual != environment.python_version) {
    environment.broken_python = {
        .path = environment.python,
        .reason = formatted("is now Python {}, but the packages are for {}", *actual, *environment.python_version)};
  }
  // A venv made with --copies has its own Python, and still takes the standard library from its base.
  const bool is_copy = parent_of(files.real_path(environment.python)) == files.real_path(parent_of(environment.python));
  if (found && is_venv && is_copy && !files.exists(environment.base_prefix) &&
      files.text(environment.python, 4) == "\177ELF") {
    environment.broken_python = {
        .path = environment.python,
        .reason = formatted("needs the Python in {}, which does not exist", environment.base_prefix)};
  }
  if (!found) environment.python.clear();
  const std::string home(before(interpreter.variables["PYTHONHOME"], ":"));
  const auto has_library = [&](const char* lib) {
    return files.exists(formatted("{}/{}/{}/os.py", home, lib, interpreter.library_name));
  };
  // A venv's activate script unsets it, but starting its Python by path does not.
  if (found && !home.empty() && !has_library("lib") && !has_library("lib64")) {
    environment.broken_python = {
        .path = "PYTHONHOME",
        .reason = formatted("is {}, which has no library for {}", home, interpreter.library_name)};
  }
}

void activate(Files& files, Interpreter& interpreter) {
  auto& environment = interpreter.environment;
  auto& variables = interpreter.variables;
  const auto is_this = [&](std::string_view prefix) {
    return !prefix.empty() && files.real_path(std::string(prefix)) == files.real_path(environment.prefix);
  };
  const auto typed = python_on_path(files, variables);
  const bool is_first = typed && is_this(parent_of(parent_of(*typed)));
  // One folder may hold several releases.
  if (is_first && files.real_path(*typed) == files.real_path(environment.python))
    environment.typed_name = name_of(*typed);
  const bool activated =
      is_this(variables["VIRTUAL_ENV"]) || (is_this(variables["CONDA_PREFIX"]) && variables["VIRTUAL_ENV"].empty());
  if (activated && typed && !is_first && !environment.python.empty()) environment.python_on_path = *typed;
  if (activated || environment.kind == EnvironmentKind::interpreter) return;
  variables.values["PATH"] = formatted("{}/bin:{}", environment.prefix, variables["PATH"]);
  if (environment.kind == EnvironmentKind::conda) {
    environment.unfollowed_script = apply_activation(files, environment.prefix, variables);
  }
}

// Its home may hold only a link to the installation, as ~/.local/bin does.
std::string base_of_venv(Files& files, const std::string& home, const std::string& python) {
  const auto real = parent_of(files.real_path(path_in(home, name_of(files.real_path(python)))));
  return parent_of(real == files.real_path(home) ? home : real);
}

Interpreter describe(Files& files, const std::string& prefix, const std::string& python, const Variables& variables) {
  Interpreter interpreter{
      .environment = {.name = std::string(name_of(prefix)), .prefix = prefix, .base_prefix = prefix, .python = python},
      .variables = variables};
  auto& environment = interpreter.environment;
  const auto configuration = files.read(path_in(prefix, "pyvenv.cfg"));
  if (configuration) {
    const auto value = [&](const char* key) { return keyed_value(*configuration, key, '='); };
    environment.kind = value("uv") ? EnvironmentKind::uv : EnvironmentKind::venv;
    environment.base_prefix = base_of_venv(files, tidy_path(value("home").value_or("/usr/bin")), python);
    interpreter.uses_system_packages = lower(value("include-system-site-packages").value_or("true")) == "true";
  } else if (files.is_folder(path_in(prefix, "conda-meta"))) {
    environment.kind = EnvironmentKind::conda;
  } else {
    environment.name = python;
  }
  if (!variables["PYTHONHOME"].empty() && !configuration)
    environment.base_prefix = before(variables["PYTHONHOME"], ":");
  interpreter.library_name = find_library_name(files, environment, configuration.value_or(""));
  environment.python_version = version_in(interpreter.library_name);
  check_python(files, interpreter);
  activate(files, interpreter);
  return interpreter;
}

std::optional<Interpreter> from_executable(Files& files, std::string python, const Variables& variables) {
  if (name_of(parent_of(python)) == "shims") python = behind_pyenv_shim(files, python, variables).value_or(python);
  // Python looks for pyvenv.cfg beside the link that started it, and for all else beside its real file.
  if (!files.exists(path_in(parent_of(parent_of(python)), "pyvenv.cfg"))) {
    if (!files.is_program(python)) return std::nullopt;
    const auto real = files.real_path(python);
    if (parent_of(real) != files.real_path(parent_of(python)) || parent_of(python) == "/bin") python = real;
  }
  auto interpreter = describe(files, parent_of(parent_of(python)), python, variables);
  return interpreter.library_name.empty() ? std::nullopt : std::optional(std::move(interpreter));
}

std::optional<Interpreter> from_folder(Files& files, const std::string& folder, const Variables& variables) {
  const auto python =
      path_in(folder, files.exists(folder + "/bin/python") || !files.exists(folder + "/bin/python3") ? "bin/python"
                                                                                                     : "bin/python3");
  if (files.exists(path_in(folder, "pyvenv.cfg")) || files.exists(path_in(folder, "conda-meta")) ||
      files.exists(python)) {
    return describe(files, folder, python, variables);
  }
  // Packages without an interpreter: `pip install --prefix` or `--target`.
  Interpreter bare{
      .environment = {.kind = EnvironmentKind::folder, .name = std::string(name_of(folder)), .prefix = folder},
      .variables = variables};
  bare.library_name = find_library_name(files, bare.environment, "");
  bare.environment.python_version = version_in(bare.library_name);
  const bool has_packages =
      !files.glob(folder, "*.dist-info").empty() || files.exists(path_in(folder, "torch/version.py"));
  return has_packages || !bare.library_name.empty() ? std::optional(std::move(bare)) : std::nullopt;
}

}  // namespace

std::optional<Interpreter> interpreter_at(Files& files, const std::string& path, const Variables& variables) {
  // ".." after a symlink cannot be tidied away as text.
  const auto full = absolute(path.contains("..") && files.is_folder(path) ? files.real_path(path) : path);
  if (files.is_folder(full)) return from_folder(files, full, variables);
  return is_python_name(name_of(full)) ? from_executable(files, full, variables) : std::nullopt;
}

std::optional<Interpreter> active_interpreter(Files& files, const Variables& variables) {
  const auto typed = python_on_path(files, variables);
  auto on_path = typed ? interpreter_at(files, *typed, variables) : std::nullopt;
  // Putting an environment's bin first on PATH activates it as well as anything does.
  if (on_path && on_path->environment.kind != EnvironmentKind::interpreter && variables["VIRTUAL_ENV"].empty() &&
      (variables["CONDA_PREFIX"].empty() || on_path->environment.kind != EnvironmentKind::conda)) {
    return on_path;
  }
  for (const auto* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (variables[name].empty()) continue;
    if (auto activated = interpreter_at(files, std::string(variables[name]), variables)) return activated;
  }
  return on_path;
}

}  // namespace gpuready
