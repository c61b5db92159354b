#include "probes/software/extensions.hpp"

#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "facts/components.hpp"
#include "facts/launch.hpp"
#include "model/package_notes.hpp"
#include "probes/software/numpy_abi.hpp"
#include "probes/software/opened_libraries.hpp"
#include "probes/software/variants.hpp"
#include "python/imports.hpp"

namespace gpuready {
namespace {

std::string_view stem_of(std::string_view path) { return before(name_of(path), "."); }

class Extension {
 public:
  Extension(const Installation& installation, const std::vector<Framework>& frameworks,
            const Distribution& distribution)
      : installation_(&installation), frameworks_(&frameworks), distribution_(&distribution) {
    package_ = {.name = distribution.name,
                .distribution = distribution.name,
                .version = distribution.version,
                .use = *installation.usage.of(distribution.name)};
    std::optional<Version> cuda;
    for (const auto& framework : frameworks) cuda = cuda ? cuda : framework.package.cuda;
    paths_ = files_in_use(installation, distribution, cuda, package_);
  }

  [[nodiscard]] const Strings& paths() const { return paths_; }
  [[nodiscard]] std::size_t modules() const { return roots_.size(); }

  // Nothing if there is nothing to say about it.
  std::optional<Package> read() {
    sort_files();
    if (installation_->can_load()) load();
    if (installation_->inventory.has_numpy2() && distribution_->name != "numpy") {
      package_.numpy1_module = find_numpy1_module(installation_->objects, paths_,
                                                  [&] { return depends_on("numpy") || requirements().empty(); });
    }
    if (package_.files.empty() && package_.problems.empty() && package_.unloaded.empty() && calls_driver())
      package_.backend = backend::cuda;
    // Many requirements are for features that a program never touches.
    if ((!package_.problems.empty() || !package_.absent_files.empty() || !package_.numpy1_module.empty()) &&
        !installation_->usage.is_imported(*distribution_) &&
        (package_.absent_files.empty() || !installation_->usage.is_required_directly(*distribution_)))
      package_.use = Use::possibly;
    if (!package_.backend && package_.files.empty() && package_.problems.empty() && package_.absent_files.empty() &&
        package_.absent_variant.empty() && package_.numpy1_module.empty() && package_.compiles == RuntimeCode::none &&
        notes_on(package_.name).companion_of.empty()) {
      return std::nullopt;
    }
    describe();
    return std::move(package_);
  }

 private:
  [[nodiscard]] const std::vector<Requirement>& requirements() const {
    return installation_->inventory.requirements(*distribution_);
  }

  [[nodiscard]] bool calls_driver() const {
    const auto& name = distribution_->name;
    const auto has_gpu = [](const Framework& one) { return one.package.uses_accelerator(); };
    const bool is_wanted = installation_->usage.is_named(name) || std::ranges::none_of(*frameworks_, has_gpu);
    // Otherwise it is only a framework's tool.
    if (!is_wanted && installation_->usage.is_required(name)) return false;
    return notes_on(name).uses_gpu || std::ranges::any_of(paths_, [&](const std::string& path) {
             return !path.contains(".libs/") &&
                    (installation_->objects.get(path).needs("libcuda.so") ||
                     (is_wanted && !library_opened(installation_->objects, path, "libcuda.so").empty()));
           });
  }

  [[nodiscard]] bool depends_on(std::string_view name) const {
    return contains(requirements(), name, &Requirement::name);
  }

  [[nodiscard]] const Framework* framework_named(std::string_view name) const {
    return find_by(*frameworks_, name, [](const Framework& framework) { return framework.package.name; });
  }

  // Roots are what Python code opens: modules, and libraries of kernels or operators. The rest are their dependencies.
  void sort_files() {
    for (const auto& path : paths_) {
      const auto& object = installation_->objects.get(path);
      const auto is_sibling = [&](const auto& other) {
        return installation_->fits_python(other) && parent_of(other) == parent_of(path) &&
               stem_of(other) == stem_of(path);
      };
      if (object.error && object.error->is_absent()) {
        package_.absent_files.push_back(path);
      } else if (!installation_->fits_python(name_of(path))) {
        if (std::ranges::none_of(paths_, is_sibling))
          failures_.push_back({path, {.fault = LoadFault::wrong_python, .requester = path}});
      } else if (!object.is_usable()) {
        // A linker script, such as libfoo.so in a -dev package, is text.
        const bool is_text = object.damage == "is not an ELF file" && name_of(path).starts_with("lib");
        const auto reason = object.error ? object.error->reason : *object.damage;
        if (!is_text) failures_.push_back({path, {.fault = LoadFault::damaged, .requester = path, .need = reason}});
      } else if (!is_nvidia_library(name_of(path)) && object.linkage && object.elf.header.e_machine != EM_CUDA) {
        if (!framework_linked_by(object).empty()) package_.extends = framework_linked_by(object);
        if (is_module(path) || object.has_device_code() || object.needs("libcuda.so") ||
            !framework_linked_by(object).empty())
          roots_.push_back(path);
      }
    }
    // A package with no module and one library opens that through ctypes, as LightGBM does.
    const auto own = filtered(paths_, [&](const auto& path) {
      return !path.contains(".libs/") && installation_->objects.get(path).linkage && !is_nvidia_library(name_of(path));
    });
    if (roots_.empty() && own.size() == 1 && !distribution_->packages.empty() &&
        installation_->objects.get(own.front()).needs("lib"))
      roots_ = own;
    // Their dependencies come in with the modules, and by the modules' search paths.
    std::ranges::stable_partition(roots_, [](const auto& path) { return !name_of(path).starts_with("lib"); });
    if (package_.name == "bitsandbytes") package_.extends = "torch";
  }

  // Python code often opens a library by its path before the module that needs it: its own, or a requirement's.
  std::optional<std::string> likely_preload(const LoadProblem& problem) {
    if (problem.fault == LoadFault::missing_library) {
      for (const auto& [owner, native] : installation_->inventory.natives_named(problem.need)) {
        if (installation_->objects.get(native->path).is_usable() &&
            is_preloaded(*installation_, *distribution_, *owner, problem.need))
          return native->path;
      }
    }
    if (problem.fault != LoadFault::missing_symbol || problem.provider) return std::nullopt;
    for (const auto& path : paths_) {
      const auto& linkage = installation_->objects.get(path).linkage;
      if (linkage && linkage->exports.defines(Import::named(problem.need))) return path;
    }
    return std::nullopt;
  }

  std::optional<LoadProblem> open(Process& process, const std::string& path, Visibility visibility, int depth) {
    constexpr int most_preloads = 12;
    Strings tried;
    for (;;) {
      auto opened = process.try_open(path, visibility);
      if (opened) return std::nullopt;
      const auto preload = likely_preload(opened.problems.front());
      if (!preload || contains(tried, *preload) || depth + static_cast<int>(tried.size()) >= most_preloads)
        return opened.problems.front();
      tried.push_back(*preload);
      if (auto problem = open(process, *preload, Visibility::global, depth + 3)) return problem;
    }
  }

  using Failures = std::vector<std::pair<std::string, LoadProblem>>;

  Failures open_roots(Process& process) {
    Failures failures;
    for (const auto& root : roots_) {
      if (auto problem = open(process, root, Visibility::local, 0)) failures.emplace_back(root, std::move(*problem));
    }
    return failures;
  }

  // By the imports in the package's own source. A module at the top level is itself what users import.
  Reached reach_of(const std::string& root) {
    const auto packages_folder =
        distribution_->folder != nullptr ? distribution_->folder->path : parent_of(parent_of(root));
    const auto path = relative_to(root, packages_folder);
    if (!is_module(root) || path.starts_with('/')) return Reached::never;
    if (contains(notes_on(distribution_->name).optional_modules, stem_of(root))) return Reached::possibly;
    // NumPy imports its core under a condition that is false only while it is being built.
    if (!path.contains('/') || stem_of(root) == "_multiarray_umath") return Reached::surely;
    const auto top = path_in(packages_folder, before(path, "/"));
    const auto [modules, is_new] = reached_.try_emplace(top);
    if (is_new)
      modules->second =
          modules_reached(installation_->files(), top, installation_->usage.program().value_or(Program{}).sure);
    return modules->second[path_in(parent_of(root), stem_of(root))];
  }

  bool is_module(const std::string& root) {
    const auto& linkage = installation_->objects.get(root).linkage;
    return linkage ? linkage->exports.defines(Import::named(formatted("PyInit_{}", stem_of(root))))
                   : !name_of(root).starts_with("lib");
  }

  // It lacks its framework or CUDA's libraries, which none of the package's work on a GPU can do without.
  bool breaks_gpu_path(const std::string& root, const LoadProblem& problem) {
    const auto& object = installation_->objects.get(root);
    if (problem.fault == LoadFault::missing_symbol && !problem.provider) return !framework_linked_by(object).empty();
    const auto library = problem.provider ? problem.provider->name : problem.need;
    const bool is_runtime = component_kind(library) != nullptr || !framework_of_library(library).empty();
    return (is_runtime && !package_.extends.empty()) || ((is_runtime || problem.provider) && object.has_device_code());
  }

  // Healthy packages ship optional parts whose libraries are absent: a TBB back end, one module for each FFmpeg.
  Failures essential(const Failures& failures) {
    const auto reach = mapped(failures, [&](const auto& failure) { return reach_of(failure.first); });
    // Then the package can do nothing, unless its source shows that it does without.
    const bool is_useless = !contains(reach, Reached::possibly) && std::ranges::all_of(roots_, [&](const auto& root) {
      return contains(failures, root, &Failures::value_type::first);
    });
    Failures fatal;
    if (notes_on(distribution_->name).has_optional_kernels) return fatal;
    for (std::size_t index = 0; index < failures.size(); ++index) {
      if (is_useless || reach[index] == Reached::surely ||
          breaks_gpu_path(failures[index].first, failures[index].second))
        fatal.push_back(failures[index]);
    }
    return fatal;
  }

  // The first copy of a library that is loaded serves the whole process, so the order of imports can decide.
  void try_after_frameworks(const Process& alone) {
    for (const auto& framework : *frameworks_) {
      const auto differs = [&](const Loaded& own) {
        const auto other = framework.process.find(own.choice.name);
        return own.parent && other && framework.process.loaded()[*other].object != own.object;
      };
      if (!framework.imports() || std::ranges::none_of(alone.loaded(), differs)) continue;
      auto process = framework.process;
      for (auto& [root, problem] : essential(open_roots(process))) {
        problem.only_after = framework.package.name;
        package_.problems = {std::move(problem)};
        return;
      }
    }
  }

  // The program has loaded that framework's libraries before it names this package.
  [[nodiscard]] bool is_imported_first(const Framework& framework) const {
    const auto& program = installation_->usage.program();
    if (!program || !framework.imports()) return false;
    const auto place_of = [&](const Strings& tops) {
      return std::ranges::find_if(program->sure,
                                  [&](const std::string& one) { return contains(tops, top_module(one)); });
    };
    return place_of({framework.package.name}) < place_of(distribution_->tops);
  }

  // Where no program tells the order of imports, a framework may well come first and bring what is missing.
  void note_supplier() {
    for (const auto& framework : installation_->usage.program() ? std::span<const Framework>{} : *frameworks_) {
      auto process = framework.process;
      if (framework.imports() && open_roots(process).empty())
        package_.problems.front().only_without = framework.package.name;
    }
  }

  void load() {
    const auto* base = framework_named(package_.extends);
    if (base != nullptr && (!base->imports() || !base->package.absent_files.empty())) {
      package_.unloaded = formatted("{} does not import", package_.extends);
      roots_.erase(std::ranges::remove_if(
                       roots_, [&](const auto& root) { return !installation_->objects.get(root).has_device_code(); })
                       .begin(),
                   roots_.end());
      for (const auto& root : roots_) package_.files.push_back({.path = root});
      return;
    }
    auto process = base != nullptr ? base->process : installation_->python;
    auto failures = open_roots(process);
    // A package that requires a framework imports it first, and so gets its CUDA libraries.
    for (const auto& framework : *frameworks_) {
      if (base != nullptr || failures.empty() ||
          !(depends_on(framework.package.distribution) || is_imported_first(framework)))
        continue;
      base = &framework;
      process = framework.process;
      failures = open_roots(process);
    }
    append(failures, failures_);
    const auto fatal = essential(failures);
    if (!fatal.empty()) package_.problems.push_back(fatal.front().second);
    if (!fatal.empty() && base == nullptr && failures_.empty()) note_supplier();
    if (fatal.empty() && base == nullptr) try_after_frameworks(process);
    for (auto [root, problem] : failures) {
      // No healthy package has a damaged file, whatever may load it.
      problem.may_be_unused = true;
      if (package_.problems.empty() && problem.fault == LoadFault::damaged) package_.problems.push_back(problem);
    }
    for (const auto& root : roots_) {
      const auto& object = installation_->objects.get(root);
      if (contains(failures, root, &Failures::value_type::first) &&
          !contains(fatal, root, &Failures::value_type::first))
        continue;
      if (object.has_device_code()) package_.files.push_back({.path = root});
      note_runtime_compilation(*object.linkage, package_);
    }
    const auto first = (base != nullptr ? base->process : installation_->python).loaded().size();
    if (failures.empty()) add_linked_kernels(process, first, package_);
    if (package_.files.empty() && package_.components.empty() && package_.compiles == RuntimeCode::none) return;
    if (!package_.components.empty()) package_.backend = backend::cuda;
    if (package_.problems.empty()) open_named_libraries(*installation_, *frameworks_, process, package_);
    add_components(installation_->files(), &installation_->inventory, process, first, package_);
  }

  void describe() {
    const auto first = !package_.files.empty() ? package_.files.front().path
                       : !distribution_->natives.empty()
                           ? distribution_->natives.front().path
                           : path_in(distribution_->folder->path, distribution_->packages.front());
    const auto packages_folder =
        distribution_->folder != nullptr ? distribution_->folder->path : parent_of(parent_of(first));
    package_.location = path_in(packages_folder, before(relative_to(first, packages_folder), "/"));
    // flash-attn's module lies beside its package.
    for (const auto& top : distribution_->tops) {
      if (canonical_name(top) == distribution_->name) package_.location = path_in(packages_folder, top);
    }
    if (const auto top = stem_of(package_.location); canonical_name(top) == package_.name) package_.name = top;
    package_.installer = installation_->installer_of(distribution_);
    if (package_.installer == Installer::local) package_.source = installation_->source_of(*distribution_);
    const bool is_editable = distribution_->folder == nullptr || distribution_->folder->source == FolderSource::added;
    if (const auto project = name_of(packages_folder) == "src" ? parent_of(packages_folder) : packages_folder;
        package_.source.empty() && is_editable) {
      if (installation_->files().exists(project + "/pyproject.toml") ||
          installation_->files().exists(project + "/setup.py"))
        package_.source = {"-e", project};
    }
    // conda's recipes delete files that RECORD still lists.
    if (package_.installer == Installer::conda && !is_purged(*distribution_)) package_.absent_files.clear();
    if (!roots_.empty()) package_.machine = installation_->objects.get(roots_.front()).elf.machine();
    if (package_.name.starts_with("torch")) {
      package_.version = python_string(installation_->files().text(package_.location + "/version.py"), "__version__")
                             .value_or(package_.version);
    }
    const auto* torch = find_by(requirements(), "torch", &Requirement::name);
    if (torch != nullptr && !torch->is_conditional && torch->specifiers.starts_with("=="))
      package_.built_for = torch->specifiers.substr(2);
    if (package_.name == "xformers") {
      package_.built_for = python_string(installation_->files().text(package_.location + "/cpp_lib.json"), "torch")
                               .value_or(package_.built_for);
    }
  }

  const Installation* installation_;
  const std::vector<Framework>* frameworks_;
  const Distribution* distribution_;
  Package package_;
  Strings paths_;
  Strings roots_;
  Failures failures_;
  std::map<std::string, std::map<std::string, Reached>> reached_;
};

// Another copy, earlier on the import path, is the one that Python gets.
bool is_hidden(const Installation& installation, const Distribution& distribution) {
  const auto* first = installation.inventory.distribution(distribution.name);
  if (first != nullptr && first != &distribution && !distribution.metadata.empty()) return true;
  if (distribution.folder == nullptr || distribution.folder == installation.inventory.import_path().folders.data())
    return false;
  return std::ranges::all_of(distribution.tops, [&](const std::string& top) {
    const auto folder = installation.inventory.package_folder(top);
    return top.ends_with(".libs") || (folder && parent_of(*folder) != distribution.folder->path);
  });
}

}  // namespace

std::vector<Package> read_extensions(const Installation& installation, const std::vector<Framework>& frameworks,
                                     std::size_t& modules_checked) {
  std::vector<Extension> extensions;
  Strings paths;
  for (const auto& distribution : installation.inventory.distributions()) {
    const auto claims = [&](const Framework& framework) {
      return contains(framework.parts, distribution.name) ||
             (framework.package.name != "numba" && !distribution.natives.empty() &&
              is_under(distribution.natives.front().path, framework.package.location));
    };
    const bool is_pure_gpu_user =
        notes_on(distribution.name).uses_gpu && !distribution.packages.empty() && distribution.folder != nullptr;
    if ((distribution.natives.empty() && !is_pure_gpu_user) || !installation.usage.of(distribution.name) ||
        std::ranges::any_of(frameworks, claims) || is_hidden(installation, distribution))
      continue;
    append(paths, extensions.emplace_back(installation, frameworks, distribution).paths());
  }
  installation.objects.prefetch(std::move(paths));
  std::vector<std::optional<Package>> results(extensions.size());
  in_parallel(extensions.size(), [&](std::size_t index) { results[index] = extensions[index].read(); });
  std::vector<Package> packages;
  for (std::size_t index = 0; index < extensions.size(); ++index) {
    modules_checked += extensions[index].modules();
    if (results[index]) packages.push_back(std::move(*results[index]));
  }
  return packages;
}

std::string_view framework_linked_by(const Object& object) {
  for (const auto& name : object.linkage ? std::span(object.linkage->needed) : std::span<std::string>{}) {
    if (!framework_of_library(name).empty()) return framework_of_library(name);
  }
  return "";
}

}  // namespace gpuready
