#include "probes/software/frameworks/framework.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "facts/components.hpp"

namespace gpuready {

std::optional<std::string> Installation::on_import_path(const std::string& folder, const std::string& pattern) const {
  for (const auto& entry : inventory.import_path().folders) {
    if (!entry.has(before(folder, "/"))) continue;
    const auto found = files().glob(path_in(entry.path, folder), pattern);
    if (!found.empty()) return found.front();
  }
  return std::nullopt;
}

Installer Installation::installer_of(const Distribution* distribution) const {
  const bool in_conda = interpreter.environment.kind == EnvironmentKind::conda;
  if (distribution == nullptr || distribution->metadata.empty()) return Installer::local;
  const auto installer = files().text(distribution->metadata + "/INSTALLER");
  if (installer == "conda" || (installer.empty() && in_conda && !distribution->metadata.contains(".egg/")))
    return Installer::conda;
  return distribution->metadata.ends_with(".egg-info") || !source_of(*distribution).empty() ? Installer::local
                                                                                            : Installer::pip;
}

Strings Installation::source_of(const Distribution& distribution) const {
  const auto origin = distribution.metadata.empty() ? "" : files().text(distribution.metadata + "/direct_url.json");
  const auto value = [&](const char* key) { return python_string(origin, key).value_or(""); };
  const auto url = value("url");
  // The index may well have another project of the same name.
  if (origin.contains("\"vcs_info\"")) {
    return {formatted("{}+{}@{}{}", value("vcs"), url, value("commit_id"),
                      value("subdirectory").empty() ? "" : "#subdirectory=" + value("subdirectory"))};
  }
  if (!origin.contains("\"dir_info\"") || !url.starts_with("file://")) return {};
  // A URL with escapes is left for the user to fill in.
  const std::string folder(url.contains('%') ? "." : after(url, "file://"));
  return trim(after(after(origin, "\"editable\""), ":")).starts_with("true") ? Strings{"-e", folder} : Strings{folder};
}

bool Installation::fits_python(std::string_view module_name) const {
  const auto tag = before(after(module_name, ".cpython-"), "-");
  std::string own(after(interpreter.library_name, "python"));
  std::erase(own, '.');
  return tag.empty() || own.empty() || before(before(tag, "m"), ".") == own;
}

Framework::Framework(const Installation& installation, const std::string& name, std::string folder,
                     Strings distributions)
    : package{.name = name,
              .distribution = distributions.front(),
              .location = std::move(folder),
              .role = Role::framework},
      process(installation.python),
      parts(std::move(distributions)),
      installation_(&installation) {
  const Distribution* installed = nullptr;
  for (const auto& part : parts) {
    if (installed == nullptr) installed = installation.inventory.distribution(part);
  }
  if (installed != nullptr) {
    package.distribution = installed->name;
    package.version = installed->version;
  }
  // PyTorch's own index tags its wheels as if they were built here.
  const bool from_conda = installation.interpreter.environment.kind == EnvironmentKind::conda && installed == nullptr;
  package.installer =
      from_conda || installation.installer_of(installed) == Installer::conda ? Installer::conda : Installer::pip;
  package.unloaded = installation.unloadable;
}

bool Framework::imports() const {
  return installation_->can_load() && std::ranges::all_of(package.problems, &LoadProblem::costs_only_gpu);
}

std::optional<std::size_t> Framework::require(const std::string& name, Visibility visibility) {
  const auto& object = installation_->objects.get(name);
  if (package.machine.empty() && object.is_usable()) package.machine = object.elf.machine();
  if (!imports()) return std::nullopt;
  auto opened = process.open(name, visibility);
  append(package.problems, opened.problems);
  return opened.index;
}

std::optional<std::size_t> Framework::require_module(const std::string& folder, const std::string& stem) {
  const auto modules = installation_->files().glob(path_in(package.location, folder), stem + ".*so");
  for (const auto& module : modules) {
    if (installation_->fits_python(name_of(module))) return require(tidy_path(module));
  }
  if (!modules.empty() && imports())
    package.problems.push_back({.fault = LoadFault::wrong_python, .requester = modules.front()});
  return std::nullopt;
}

void Framework::require_for_gpu(const std::string& name, std::size_t caller) {
  if (!imports()) return;
  for (auto& problem : process.try_open(name, Visibility::local, caller).problems) {
    problem.costs_only_gpu = true;
    if (!contains(package.problems, problem.need, &LoadProblem::need)) package.problems.push_back(std::move(problem));
  }
}

Opened Framework::preload(const std::string& path) {
  const auto count = process.loaded().size();
  auto opened = process.try_open(path);
  if (opened.index >= count) process.mark_preloaded(*opened.index);
  return opened;
}

void Framework::add_code_file(const std::string& path) {
  const auto& object = installation_->objects.get(path);
  if (object.error && object.error->is_absent()) return;
  if (package.machine.empty() && object.is_usable()) package.machine = object.elf.machine();
  const auto is_same = [&](const CodeFile& file) { return &installation_->objects.get(file.path) == &object; };
  if ((object.linkage && !object.has_device_code()) || std::ranges::any_of(package.files, is_same)) return;
  package.files.push_back({.path = tidy_path(path)});
}

void Framework::add_tool(std::string_view id, const Strings& candidates) {
  const auto found =
      std::ranges::find_if(candidates, [&](const auto& path) { return installation_->files().exists(path); });
  LibraryChoice choice{.name = std::string(id), .reason = LoadReason::not_found};
  if (found != candidates.end()) choice = {.name = std::string(name_of(*found)), .path = *found};
  package.components.push_back(describe_component(installation_->files(), &installation_->inventory, id, choice));
}

void Framework::note_cudnn_floor(const Distribution* distribution) {
  if (distribution == nullptr) return;
  for (const auto& requirement : installation_->inventory.requirements(*distribution)) {
    if (requirement.name.starts_with("nvidia-cudnn-cu") && !cudnn_floor_) cudnn_floor_ = requirement.floor();
  }
}

void Framework::finish() {
  add_components(installation_->files(), &installation_->inventory, process, installation_->python.loaded().size(),
                 package);
  if (auto* cudnn = find_by(package.components, "cudnn", &Component::id)) {
    cudnn->needs = cudnn_floor_;
    // A build that brings its own copy was compiled against it.
    if (!cudnn->needs && !cudnn->hides.empty()) {
      cudnn->needs =
          describe_component(installation_->files(), &installation_->inventory, "cudnn", {.path = cudnn->hides})
              .version;
    }
  }
  if (imports()) check_component_files(installation_->objects, installation_->inventory, package);
  const auto* own = installation_->inventory.distribution(parts.front());
  if (const auto init = package.location + "/__init__.py";
      own != nullptr && contains(own->packages, name_of(package.location)) && !installation_->files().exists(init)) {
    package.absent_files.push_back(init);
  }
  if (package.installer == Installer::conda) return;
  for (const auto& part : parts) {
    const auto* distribution = installation_->inventory.distribution(part);
    for (const auto& native : distribution == nullptr ? std::span<const NativeFile>{} : distribution->natives) {
      // Tests and samples are often stripped from images.
      const auto own_path = relative_to(native.path, parent_of(package.location));
      if (own_path.contains("/test") || own_path.contains("/bin/") ||
          installation_->objects.may_hold(parent_of(native.path), name_of(native.path)))
        continue;
      if (package.absent_files.empty()) package.absent_from = distribution->pinned();
      add_once(package.absent_files, native.path);
    }
  }
}

std::optional<std::string> python_string(std::string_view source, std::string_view key) {
  for (auto place = source.find(key); place != std::string_view::npos; place = source.find(key, place + 1)) {
    auto rest = source.substr(place + key.size());
    const bool starts_line = place == 0 || source[place - 1] == '\n';
    if (starts_line && (trim(rest).starts_with(':') || trim(rest).starts_with('='))) {
      rest = after(before(rest, "\n"), "=");
    } else if (!starts_line && !rest.empty() && (rest[0] == '\'' || rest[0] == '"') && source[place - 1] == rest[0] &&
               !before(source.substr(source.rfind('\n', place) + 1), "=").starts_with("__all__")) {
      // A dictionary's key, or the first of a pair.
      rest.remove_prefix(std::min<std::size_t>(2, rest.size()));
    } else {
      continue;
    }
    rest = trim(rest);
    if (!rest.starts_with('\'') && !rest.starts_with('"')) return std::nullopt;
    return std::string(before(rest.substr(1), rest.substr(0, 1)));
  }
  return std::nullopt;
}

std::string cuda_soname(std::string_view id, const Version& cuda) {
  const int major = cuda.major();
  std::string number = std::to_string(major);
  if (id == "cufft") number = std::to_string(std::max(major - 1, 10));
  if (id == "curand") number = "10";
  if (id == "cusolver") number = cuda < Version(11, 1) ? "10" : std::to_string(std::max(major - 1, 11));
  if (id == "cusparse") number = std::to_string(std::min(major, 12));
  if (id == "cudart" && major == 11) number = "11.0";
  if (id == "nvrtc" && major == 11) number = std::min(cuda, Version(11, 2)).major_minor().text();
  if (id == "cupti" && major == 11) number = cuda.major_minor().text();
  const bool by_minor = id == "cudart" || id == "nvrtc" || id == "cupti";
  if (cuda < Version(10, 1) || (major == 10 && by_minor)) number = cuda.major_minor().text();
  return formatted("{}.so.{}", component_kind(id)->stem, number);
}

}  // namespace gpuready
