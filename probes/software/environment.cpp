#include "probes/software/environment.hpp"

#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "collect/variables.hpp"
#include "probes/software/extensions.hpp"
#include "probes/software/numpy_abi.hpp"
#include "probes/software/package_code.hpp"
#include "probes/software/programs.hpp"
#include "python/conflicts.hpp"

namespace gpuready {
namespace {

std::vector<Framework> read_frameworks(const Site& site) {
  constexpr std::array readers{read_torch, read_tensorflow, read_jax, read_cupy};
  std::vector<std::optional<Framework>> results(readers.size());
  in_parallel(readers.size(), [&](std::size_t index) { results[index] = readers.at(index)(site); });
  const bool alone = std::ranges::none_of(results, [](const auto& result) { return result.has_value(); });
  results.push_back(read_numba(site, alone));
  std::vector<Framework> frameworks;
  for (auto& result : results) {
    if (result) frameworks.push_back(std::move(*result));
  }
  return frameworks;
}

// A framework's import is one chain of libraries. What is sure to be wanted after it is read meanwhile.
void read_ahead(const Site& site) {
  if (const auto torch = site.inventory.package_folder("torch")) {
    if (const auto kernels = *torch + "/lib/libtorch_cuda.so"; site.files().exists(kernels))
      site.objects.device_code(kernels, Coverage::all);
  }
  Strings paths;
  for (const auto& distribution : site.inventory.distributions()) {
    if (is_among(before(distribution.name, "-"), "torch tensorflow tf jax jaxlib cupy")) continue;
    for (const auto& native : distribution.natives) {
      if (native.path.contains(".cpython-") || native.path.contains(".libs/")) paths.push_back(native.path);
    }
  }
  site.objects.prefetch(std::move(paths));
}

Package with_numpy_abi(const Site& site, const Framework& framework) {
  auto package = framework.package;
  if (!site.inventory.has_numpy2()) return package;
  Strings modules;
  for (const auto& loaded : framework.process.loaded()) {
    if (loaded.linkage() != nullptr && loaded.parent != 0 && &loaded != framework.process.loaded().data())
      modules.push_back(tidy_path(loaded.choice.path));
  }
  // These hold tens of megabytes of text; their requirements on NumPy are strict enough to go by.
  if (package.name == "torch") package.numpy1_module = find_numpy1_module(site.objects, modules, [] { return true; });
  const auto first_for_numpy2 =
      std::map<std::string, Version>{{"tensorflow", {2, 18}}, {"jax", *Version::parse("0.4.26")}, {"cupy", {13, 2}}};
  const auto first = first_for_numpy2.find(package.name);
  const auto version = Version::parse(package.version);
  if (first != first_for_numpy2.end() && version && *version < first->second) package.numpy1_module = package.location;
  return package;
}

// So that a fix can name the distribution to install again.
void name_installers(const Inventory& inventory, Package& package) {
  for (auto& problem : package.problems) {
    const bool is_missing = problem.fault == LoadFault::missing_library;
    if (!is_missing && problem.fault != LoadFault::damaged) continue;
    for (const auto& [distribution, native] :
         inventory.natives_named(name_of(is_missing ? problem.need : problem.requester))) {
      const bool is_it = is_missing ? problem.better_copy.empty() : native->path == tidy_path(problem.requester);
      if (is_it && !distribution->version.empty()) problem.installed_by = distribution->pinned();
    }
  }
}

void describe_environment(const Site& site, const std::vector<Framework>& frameworks, Environment& environment) {
  const auto& inventory = site.inventory;
  environment.import_path = mapped(inventory.import_path().folders, &ImportFolder::path);
  environment.has_pip = inventory.distribution("pip") != nullptr;
  if (const auto* numpy = inventory.distribution("numpy")) environment.numpy = numpy->version;
  for (const auto* name : {"torchvision", "torchaudio"}) {
    if (const auto* companion = inventory.distribution(name)) environment.companions.push_back(companion->pinned());
  }
  for (const auto& distribution : inventory.distributions()) {
    // Those of a module, or of a venv's base, are not the user's to remove.
    const bool is_own = distribution.folder != nullptr && distribution.folder->is_site() &&
                        distribution.folder->source != FolderSource::system;
    if (is_own && matches("nvidia-*-cu1[0-9]", distribution.name)) add_once(environment.cuda_wheels, distribution.name);
  }
  environment.has_triton = inventory.package_folder("triton").has_value();
  if (environment.has_triton) {
    // Triton takes CC, then gcc, then clang.
    const auto chosen = words(site.variable("CC"));
    for (const auto name :
         chosen.empty() ? std::vector<std::string_view>{"gcc", "clang"} : std::vector{chosen.front()}) {
      if (!environment.c_compiler)
        environment.c_compiler = site.files().find_program(name, formatted("{}:.", site.variable("PATH")));
    }
  }
  environment.shadows = find_shadows(site.files(), inventory);
  environment.overlaps = find_overlaps(site.files(), inventory);
  environment.lost_packages =
      find_lost_packages(inventory, mapped(frameworks, [](const Framework& one) { return one.package.distribution; }));
  environment.unreadable = inventory.unreadable();
  environment.broken_links = inventory.broken_links();
}

}  // namespace

bool has_framework(Files& files, const Interpreter& interpreter) {
  const Inventory inventory(files, interpreter);
  return std::ranges::any_of(std::array{"torch", "tensorflow", "jaxlib", "cupy", "numba_cuda"}, [&](const char* name) {
    return inventory.installed_folder(name, canonical_name(name)).has_value();
  });
}

Software read_environment(Objects& objects, const Request& request, const Interpreter& interpreter) {
  Software software{.environment = interpreter.environment};
  auto& environment = *software.environment;
  for (const auto& [name, value] : interpreter.variables.values) {
    if (value != request.variables[name]) environment.activation.values[name] = value;
  }
  environment.activation = allowed_among(environment.activation);
  Inventory inventory(objects.files(), interpreter);
  const LoaderSystem system(objects, request.root, interpreter.variables);
  Process python(system, [&](std::string_view name) {
    auto copies = mapped(inventory.natives_named(name), [](const auto& owned) { return owned.second->path; });
    copies.push_back(formatted("{}/lib/{}", environment.prefix, name));
    if (name.starts_with("libpython")) copies.push_back(formatted("{}/lib/{}", environment.base_prefix, name));
    return copies;
  });
  inventory.find_native_files();

  // A wrapper script cannot be followed; then the symbols that Python itself supplies are taken on trust.
  const auto& executable = objects.get(environment.python);
  const bool can_load = !executable.linkage || executable.elf.machine() == this_machine();
  Package itself{.name = "python",
                 .distribution = "python",
                 .location = environment.python,
                 .role = Role::program,
                 .backend = Backend::cpu};
  if (executable.linkage && can_load) itself.problems = python.start(environment.python).problems;
  if (!can_load) itself.machine = executable.elf.machine();
  const Site site{objects,
                  interpreter,
                  inventory,
                  python,
                  request.system_path("/usr/local"),
                  !can_load                 ? "its Python is for another kind of CPU"
                  : itself.problems.empty() ? ""
                                            : "its Python does not start"};

  std::vector<Framework> frameworks;
  side_by_side({[&] { frameworks = read_frameworks(site); }, [&] { read_ahead(site); }});
  std::vector<Package> extensions;
  side_by_side({[&] {
                  software.packages =
                      mapped(frameworks, [&](const Framework& framework) { return with_numpy_abi(site, framework); });
                  read_listed_code(objects, software.packages);
                  if (auto* torch = find_by(software.packages, "torch", &Package::name);
                      torch != nullptr && !contains(torch->components, "cusparse", &Component::id)) {
                    separate_bundled_code(objects.files().text(path_in(torch->location, torch_targets_header)), *torch);
                  }
                },
                [&] {
                  extensions = read_extensions(site, frameworks, environment.modules_checked);
                  append(extensions, read_conda_programs(system, inventory, environment.prefix));
                  read_listed_code(objects, extensions);
                  for (auto& package : extensions) package.infer_backend(package.compiles != RuntimeCode::none);
                },
                [&] { describe_environment(site, frameworks, environment); }});
  append(software.packages, extensions);
  if (!site.can_load()) software.packages.insert(software.packages.begin(), std::move(itself));
  for (auto& package : software.packages) name_installers(inventory, package);
  return software;
}

}  // namespace gpuready
