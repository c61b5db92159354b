#include "probes/software/programs.hpp"

#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "facts/components.hpp"
#include "model/package_notes.hpp"
#include "probes/software/package_code.hpp"

namespace gpuready {
namespace {

// A plugin's host loads these first.
bool comes_from_host(std::string_view soname) {
  return !framework_of_library(soname).empty() || soname.starts_with("libpython");
}

void add_loaded(Files& files, const Inventory* inventory, Process& process, const Opened& opened, Package& package) {
  for (const auto& problem : opened.problems) {
    if (problem.fault == LoadFault::missing_library && comes_from_host(problem.need) &&
        process.loaded()[0].linkage()->interpreter.empty()) {
      package.unloaded =
          formatted("it needs {}, which its framework loads first; check its environment instead", problem.need);
    }
  }
  if (package.unloaded.empty() && package.problems.empty()) package.problems = opened.problems;
  for (const auto& loaded : process.loaded()) {
    if (loaded.linkage() == nullptr || (is_nvidia_library(loaded.choice.name) && &loaded != process.loaded().data()))
      continue;
    note_runtime_compilation(*loaded.linkage(), package);
    const auto path = tidy_path(loaded.choice.path);
    if (loaded.object->has_device_code() && !contains(package.files, path, &CodeFile::path))
      package.files.push_back({.path = path});
  }
  note_glibc_needs(process, 0, package);
  add_components(files, inventory, process, 1, package);
}

bool is_library_package(std::string_view name) {
  // The toolkit itself, the frameworks, and what only passes GPU memory along.
  const auto stems = {"cuda",     "libcu",    "libnv",      "libnpp",        "cudnn",  "nccl",
                      "magma",    "libmagma", "cutensor",   "cusparselt",    "nsight", "gds-",
                      "libtorch", "pytorch",  "tensorflow", "libtensorflow", "jaxlib", "cupy",
                      "triton",   "ucx",      "ucc",        "openmpi",       "mpich",  "libhwloc"};
  return std::ranges::any_of(stems, [&](std::string_view stem) { return name.starts_with(stem); });
}

// The strings of a JSON list that holds nothing else.
std::vector<std::string_view> list_in(std::string_view record, std::string_view key) {
  const auto parts = split(before(after(after(record, formatted("\"{}\"", key)), "["), "]"), '"');
  std::vector<std::string_view> strings;
  for (std::size_t index = 1; index < parts.size(); index += 2) strings.push_back(parts[index]);
  return strings;
}

std::optional<Package> read_conda_program(const LoaderSystem& system, const Inventory& inventory,
                                          const std::string& prefix, const CondaPackage& conda) {
  auto& objects = system.objects();
  Package package{.name = conda.name,
                  .distribution = conda.name,
                  .version = conda.version,
                  .location = prefix,
                  .role = Role::program,
                  .installer = Installer::conda};
  if (const auto& wanted = notes_on(conda.name).gpu_build;
      !wanted.empty() && !conda.build.contains("cuda") && !conda.build.contains("rocm")) {
    package.unfit_build = conda.build;
    return package;
  }
  // The keys are sorted, so "depends" comes before the long lists of files.
  const auto head = objects.files().text(conda.record, 8192);
  const auto is_cuda = [](std::string_view need) { return need.starts_with("cuda") || need.starts_with("__cuda"); };
  if (std::ranges::none_of(list_in(head, "depends"), is_cuda)) return std::nullopt;
  const auto record = objects.files().text(conda.record);
  std::vector<const Object*> seen;
  for (const auto file : list_in(record, "files")) {
    if (file.contains("site-packages/") || !(file.starts_with("bin") || is_library_name(name_of(file)))) continue;
    const auto path = path_in(prefix, file);
    const auto& object = objects.get(path);
    if (object.error && object.error->is_absent() && file.starts_with("lib")) package.absent_files.push_back(path);
    if (contains(seen, &object) || !(object.has_device_code() || object.needs("libnvrtc"))) continue;
    seen.push_back(&object);
    package.machine = object.elf.machine();
    if (auto loaded = load_alone(system, path))
      add_loaded(objects.files(), &inventory, loaded->first, loaded->second, package);
  }
  return seen.empty() && package.absent_files.empty() ? std::nullopt : std::optional(std::move(package));
}

}  // namespace

std::optional<std::pair<Process, Opened>> load_alone(const LoaderSystem& system, const std::string& path) {
  const auto& object = system.objects().get(path);
  if (!object.linkage || object.elf.header.e_type == ET_REL || object.elf.machine() != this_machine())
    return std::nullopt;
  Process process(system);
  const auto located = path.contains('/') ? path : "./" + path;
  const bool is_library = object.linkage->interpreter.empty();
  auto opened = is_library ? process.open(located) : process.start(located);
  // A library's $ORIGIN is the folder in which it is opened, and a link to it may be there only for the linker.
  if (const auto real = is_library && !opened ? system.objects().files().real_path(path) : path; real != path) {
    process = Process(system);
    opened = process.open(real);
  }
  if (!opened.index) return std::nullopt;
  return std::pair(std::move(process), std::move(opened));
}

Package read_program(const LoaderSystem& system, const InspectedFile& file, std::vector<DriverOverride>& overrides) {
  // As the user named it, since several may share a file name.
  Package package{.name = file.path.size() <= 30 ? file.path : std::string(name_of(file.path)),
                  .location = file.path,
                  .role = Role::program,
                  .installer = Installer::local,
                  .machine = file.machine};
  if (auto loaded = load_alone(system, file.path)) {
    auto& [process, opened] = *loaded;
    add_loaded(system.objects().files(), nullptr, process, opened, package);
    for (const auto& library : process.loaded()) {
      const bool built_in = library.choice.reason == LoadReason::rpath || library.choice.reason == LoadReason::runpath;
      if (auto found = driver_override(system.objects(), library.choice); found && built_in)
        overrides.push_back(std::move(*found));
    }
    // It is read already.
    std::erase_if(package.files, [&](const CodeFile& listed) { return listed.path == tidy_path(file.path); });
  } else if (file.kind == "executable" || file.kind == "shared library") {
    package.unloaded =
        file.machine == this_machine() ? "its section table has been stripped" : "it is for another kind of CPU";
  }
  read_listed_code(system.objects(), std::span(&package, 1));
  if (!file.code.empty()) package.files.insert(package.files.begin(), {.path = file.path, .code = file.code});
  const auto* strings = system.objects().get(file.path).elf.section(".rodata");
  const auto content = system.objects().files().open(file.path);
  if (package.files.empty() && !file.code.built_with && strings != nullptr && content &&
      !text_in_section(ByteReader(*content), *strings, "cudaErrorInsufficientDriver", 1).empty()) {
    package.files.push_back(
        {.path = file.path,
         .code = {.incomplete = "it has no kernels, and a CUDA runtime of unknown version linked in"}});
  }
  package.infer_backend(!package.components.empty() || file.code.stubs > 0);
  if (!package.cuda) package.cuda = file.code.built_with;
  return package;
}

std::vector<Package> read_conda_programs(const LoaderSystem& system, const Inventory& inventory, const Usage& usage,
                                         const std::string& prefix) {
  const auto& all = inventory.conda_packages();
  const bool has_cuda =
      inventory.conda_package("cuda-version") != nullptr || inventory.conda_package("cudatoolkit") != nullptr;
  std::vector<std::optional<Package>> results(all.size());
  in_parallel(all.size(), [&](std::size_t index) {
    const auto& name = all[index].name;
    if (is_library_package(name) || (!has_cuda && notes_on(name).gpu_build.empty())) return;
    results[index] = read_conda_program(system, inventory, prefix, all[index]);
    // No import names it, unless it is the library behind a module of its name.
    if (results[index])
      results[index]->use = usage.of_module(name.starts_with("lib") ? name.substr(3) : name).value_or(Use::possibly);
  });
  std::vector<Package> packages;
  for (auto& result : results) {
    if (result) packages.push_back(std::move(*result));
  }
  return packages;
}

}  // namespace gpuready
