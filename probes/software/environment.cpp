#include "probes/software/environment.hpp"

#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "collect/variables.hpp"
#include "model/package_notes.hpp"
#include "probes/software/extensions.hpp"
#include "probes/software/numpy_abi.hpp"
#include "probes/software/package_code.hpp"
#include "probes/software/programs.hpp"
#include "python/conflicts.hpp"

namespace gpuready {
namespace {

constexpr std::array framework_names{"torch", "tensorflow", "jax", "cupy", "numba"};

// A package need not list the framework whose libraries it links.
void add_linked_frameworks(Objects& objects, const Inventory& inventory, Usage& usage) {
  if (!usage.is_left_out("torch") && !usage.is_left_out("tensorflow")) return;
  for (const auto& distribution : inventory.distributions()) {
    const auto use = usage.of(distribution.name);
    for (const auto& native : use ? std::span(distribution.natives) : std::span<const NativeFile>{}) {
      if (const auto framework = framework_linked_by(objects.get(native.path)); !framework.empty())
        usage.add_module(framework, *use);
    }
  }
}

std::vector<Framework> read_frameworks(const Installation& installation) {
  constexpr std::array readers{read_torch, read_tensorflow, read_jax, read_cupy};
  const auto use_of = [&](std::size_t index) { return installation.usage.of_module(framework_names.at(index)); };
  std::vector<std::optional<Framework>> results(readers.size());
  in_parallel(readers.size(), [&](std::size_t index) {
    if (use_of(index)) results[index] = readers.at(index)(installation);
  });
  const bool alone = std::ranges::none_of(results, [](const auto& result) { return result.has_value(); });
  if (use_of(readers.size())) results.push_back(read_numba(installation, alone));
  std::vector<Framework> frameworks;
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (results[index]) frameworks.emplace_back(std::move(*results[index])).package.use = *use_of(index);
  }
  return frameworks;
}

// A framework's import is one chain of libraries. What is sure to be wanted after it is read meanwhile.
void read_ahead(const Installation& installation) {
  if (const auto torch = installation.inventory.package_folder("torch"); torch && installation.usage.of("torch")) {
    if (const auto kernels = *torch + "/lib/libtorch_cuda.so"; installation.files().exists(kernels))
      installation.objects.device_code(kernels, Coverage::all);
  }
  Strings paths;
  for (const auto& distribution : installation.inventory.distributions()) {
    if (is_among(before(distribution.name, "-"), "torch tensorflow tf jax jaxlib cupy") ||
        !installation.usage.of(distribution.name))
      continue;
    for (const auto& native : distribution.natives) {
      if (native.path.contains(".cpython-") || native.path.contains(".libs/")) paths.push_back(native.path);
    }
  }
  installation.objects.prefetch(std::move(paths));
}

Package with_numpy_abi(const Installation& installation, const Framework& framework) {
  auto package = framework.package;
  if (!installation.inventory.has_numpy2()) return package;
  Strings modules;
  for (const auto& loaded : framework.process.loaded()) {
    if (loaded.linkage() != nullptr && loaded.parent != 0 && &loaded != framework.process.loaded().data())
      modules.push_back(tidy_path(loaded.choice.path));
  }
  // These hold tens of megabytes of text; their requirements on NumPy are strict enough to go by.
  if (package.name == "torch")
    package.numpy1_module = find_numpy1_module(installation.objects, modules, [] { return true; });
  const auto& first = notes_on(package.name).first_for_numpy2;
  if (const auto version = Version::parse(package.version); first && version && version < first)
    package.numpy1_module = package.location;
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

// Of nvidia-cudnn-cu12 or cupy-cuda12x.
std::optional<int> cuda_major_in(std::string_view pinned) {
  const auto name = before(pinned, "==");
  const auto suffix = name.substr(name.rfind('-') + 1);
  return parse_number(after(suffix, suffix.starts_with("cuda") ? "cuda" : "cu").substr(0, 2));
}

void name_victim(const std::vector<Framework>& frameworks, Overlap& overlap) {
  const auto user_of = [&](const std::string& pinned) {
    return find_by(frameworks, true, [&](const Framework& one) {
      return one.package.cuda && one.package.cuda->major() == cuda_major_in(pinned);
    });
  };
  const auto* victim = user_of(overlap.loser);
  if (victim == nullptr || !overlap.is_winner_known || cuda_major_in(overlap.winner) == cuda_major_in(overlap.loser))
    return;
  overlap.victim = victim->package.name;
  overlap.victim_toolkit = formatted("CUDA {}", victim->package.cuda->major());
  if (const auto* rival = user_of(overlap.winner)) overlap.rival = rival->package.name;
}

// Leaves out the faults of what the program does not use, and adds what it lacks.
void narrow_to_usage(const Installation& installation, Environment& environment) {
  const auto& usage = installation.usage;
  const auto is_unused = [&](std::string_view pinned) { return !usage.of(std::string(before(pinned, "=="))); };
  std::erase_if(environment.shadows, [&](const Shadow& one) { return is_unused(one.name); });
  std::erase_if(environment.overlaps,
                [&](const Overlap& one) { return is_unused(one.winner) && is_unused(one.loser); });
  std::erase_if(environment.lost_packages, [&](const LostPackage& one) { return is_unused(one.pinned); });
  for (const auto& distribution : installation.inventory.distributions()) {
    if (usage.of(distribution.name))
      append(environment.broken_pins, find_broken_pins(installation.inventory, distribution));
  }
  for (const auto* name : framework_names) {
    if (usage.is_left_out(name)) environment.unused.emplace_back(name);
  }
  environment.missing_modules = usage.missing_modules();
  for (auto& missing : environment.missing_modules) {
    if (missing.needed_by.empty() && !missing.is_purged)
      missing.elsewhere = environments_with(installation.files(), missing.module, environment.prefix,
                                            installation.interpreter.variables);
  }
}

void describe_environment(const Installation& installation, const std::vector<Framework>& frameworks,
                          Environment& environment) {
  const auto& inventory = installation.inventory;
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
  environment.shadows = find_shadows(installation.files(), inventory);
  environment.overlaps = find_overlaps(installation.files(), inventory);
  for (auto& overlap : environment.overlaps) name_victim(frameworks, overlap);
  environment.lost_packages =
      find_lost_packages(inventory, mapped(frameworks, [](const Framework& one) { return one.package.distribution; }));
  environment.unreadable = inventory.unreadable();
  environment.broken_links = inventory.broken_links();
  narrow_to_usage(installation, environment);
}

}  // namespace

bool has_framework(Files& files, const Interpreter& interpreter) {
  const Inventory inventory(files, interpreter);
  return std::ranges::any_of(std::array{"torch", "tensorflow", "jaxlib", "cupy", "numba_cuda"}, [&](const char* name) {
    return inventory.installed_folder(name, canonical_name(name)).has_value();
  });
}

Software read_environment(Objects& objects, const Request& request, const Interpreter& interpreter,
                          const std::optional<Program>& program) {
  Software software{.environment = interpreter.environment, .program = program};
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
  Usage usage(objects.files(), interpreter, inventory, program);
  add_linked_frameworks(objects, inventory, usage);

  // A wrapper script cannot be followed; then the symbols that Python itself supplies are taken on trust.
  const auto& executable = objects.get(environment.python);
  const bool can_load = !executable.linkage || executable.elf.machine() == this_machine();
  Package itself{.name = "python",
                 .distribution = "python",
                 .location = environment.python,
                 .role = Role::program,
                 .backend = backend::cpu};
  if (executable.linkage && can_load) itself.problems = python.start(environment.python).problems;
  if (!can_load) itself.machine = executable.elf.machine();
  const Installation installation{objects,
                                  interpreter,
                                  inventory,
                                  usage,
                                  python,
                                  request.system_path("/usr/local"),
                                  !can_load                 ? "its Python is for another kind of CPU"
                                  : itself.problems.empty() ? ""
                                                            : "its Python does not start"};

  std::vector<Framework> frameworks;
  side_by_side({[&] { frameworks = read_frameworks(installation); }, [&] { read_ahead(installation); }});
  std::vector<Package> extensions;
  side_by_side(
      {[&] {
         software.packages =
             mapped(frameworks, [&](const Framework& framework) { return with_numpy_abi(installation, framework); });
         read_listed_code(objects, software.packages);
         if (auto* torch = find_by(software.packages, "torch", &Package::name);
             torch != nullptr && !contains(torch->components, "cusparse", &Component::id)) {
           separate_bundled_code(objects.files().text(path_in(torch->location, torch_architectures_header)), *torch);
         }
       },
       [&] {
         extensions = read_extensions(installation, frameworks, environment.modules_checked);
         append(extensions, read_conda_programs(system, inventory, usage, environment.prefix));
         read_listed_code(objects, extensions);
         for (auto& package : extensions)
           package.infer_backend(package.compiles != RuntimeCode::none || package.backend == backend::cuda);
       },
       [&] { describe_environment(installation, frameworks, environment); }});
  append(software.packages, extensions);
  if (!installation.can_load()) software.packages.insert(software.packages.begin(), std::move(itself));
  for (auto& package : software.packages) name_installers(inventory, package);
  return software;
}

}  // namespace gpuready
