#include "python/import_path.hpp"

#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"

namespace gpuready {
namespace {

class PathBuilder {
 public:
  PathBuilder(Files& files, const Interpreter& interpreter) : files_(&files), interpreter_(&interpreter) {}

  bool add(const std::string& path, FolderSource source) {
    const auto info = files_->info(path);
    if (info && contains(identities_, info->identity)) return false;
    auto entries = info ? files_->list(path) : std::unexpected(info.error());
    if (!entries) {
      if (!entries.error().is_absent()) result_.unreadable.push_back({.path = path, .reason = entries.error().reason});
      return false;
    }
    identities_.push_back(info->identity);
    result_.folders.push_back({.path = path, .source = source, .entries = std::move(*entries)});
    return true;
  }

  // As site.addsitedir.
  void add_site(const std::string& path, FolderSource source) {
    if (!add(path, source)) return;
    Strings texts;
    for (const auto& entry : result_.folders.back().entries) {
      if (entry.name.ends_with(".pth") && !entry.name.starts_with('.')) texts.push_back(path_in(path, entry.name));
    }
    in_parallel(texts.size(), [&](std::size_t index) { texts[index] = files_->text(texts[index]); }, texts.size() / 4);
    for (std::string_view text : texts) {
      if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
      for (const auto line : words(text, "\r\n")) follow_line(trim(line), path);
    }
  }

  // Each distribution lays these out differently: RHEL has lib64, Debian dist-packages, and both use /usr/local.
  void add_sites_of(const std::string& prefix, FolderSource source) {
    const auto& python = interpreter_->library_name;
    const bool is_debians = prefix == "/usr" && files_->exists("/etc/debian_version");
    for (const auto& root : prefix == "/usr" ? Strings{"/usr/local", "/usr"} : Strings{prefix}) {
      if (is_debians) {
        add_site(formatted("{}/lib/{}/dist-packages", root, root == "/usr" ? "python3" : python), source);
        continue;
      }
      for (const auto* lib : {"lib64", "lib"}) {
        const auto site = formatted("{}/{}/{}/site-packages", root, lib, python);
        // A venv's lib64 is a link to its lib.
        const bool is_alias =
            lib == std::string_view("lib64") && files_->exists(site) && files_->real_path(site) != site;
        if (!is_alias || !files_->exists(formatted("{}/lib/{}/site-packages", root, python))) add_site(site, source);
      }
    }
  }

  // As the sitecustomize of EasyBuild's Python does. No other Python reads the variable.
  void add_easybuild_prefixes() {
    const auto prefixes = words(interpreter_->variables["EBPYTHONPREFIXES"], ":");
    if (prefixes.empty()) return;
    const auto& base = interpreter_->environment.base_prefix;
    auto folders = mapped(result_.folders, &ImportFolder::path);
    folders.push_back(formatted("{}/lib/{}", base, interpreter_->library_name));
    const auto reads_it = [&](const std::string& folder) {
      return files_->text(folder + "/sitecustomize.py").contains("EBPYTHONPREFIXES");
    };
    if (std::ranges::none_of(folders, reads_it)) return;
    for (const auto prefix : prefixes) add_sites_of(std::string(prefix), FolderSource::system);
    std::ranges::stable_partition(result_.folders,
                                  [&](const ImportFolder& folder) { return !is_under(folder.path, base); });
  }

  ImportPath take() { return std::move(result_); }

 private:
  void follow_line(std::string_view line, const std::string& site) {
    if (line.empty() || line.starts_with('#')) return;
    if (!line.starts_with("import ") && !line.starts_with("import\t")) {
      add(tidy_path(path_in(site, line)), FolderSource::added);
    } else if (const auto module = trim(before(line.substr(7), ";")); module.starts_with("__editable__")) {
      // setuptools writes MAPPING = {'name': 'folder', ...} on one line.
      const auto finder = files_->text(formatted("{}/{}.py", site, module));
      const auto parts = split(after(before(after(finder, "\nMAPPING"), "\n"), "{"), '\'');
      for (std::size_t index = 1; index + 2 < parts.size(); index += 4) {
        result_.editable.try_emplace(std::string(parts[index]), parts[index + 2]);
      }
    }
  }

  Files* files_;
  const Interpreter* interpreter_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> identities_;
  ImportPath result_;
};

}  // namespace

bool ImportFolder::has(std::string_view name) const {
  return std::ranges::binary_search(entries, name, std::less<>{}, &FolderEntry::name);
}

ImportPath read_import_path(Files& files, const Interpreter& interpreter) {
  const auto& environment = interpreter.environment;
  const auto& variables = interpreter.variables;
  PathBuilder builder(files, interpreter);
  if (environment.kind == EnvironmentKind::folder) {
    builder.add_sites_of(environment.prefix, FolderSource::environment);
    if (interpreter.library_name.empty()) builder.add_site(environment.prefix, FolderSource::environment);
    return builder.take();
  }
  for (const auto folder : words(variables["PYTHONPATH"], ":"))
    builder.add(tidy_path(folder), FolderSource::pythonpath);
  const bool is_venv = environment.is_venv();
  if (is_venv) builder.add_sites_of(environment.prefix, FolderSource::environment);
  if (interpreter.uses_system_packages) {
    if (variables["PYTHONNOUSERSITE"].empty() || variables["PYTHONNOUSERSITE"] == "0") {
      const auto base = variables["PYTHONUSERBASE"].empty() ? path_in(variables["HOME"], ".local")
                                                            : std::string(variables["PYTHONUSERBASE"]);
      builder.add_site(formatted("{}/lib/{}/site-packages", base, interpreter.library_name), FolderSource::user_site);
    }
    builder.add_sites_of(environment.base_prefix, is_venv ? FolderSource::system : FolderSource::environment);
  }
  builder.add_easybuild_prefixes();
  return builder.take();
}

}  // namespace gpuready
