#include "probes/software/components.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "collect/toolkit.hpp"
#include "facts/components.hpp"
#include "model/package_notes.hpp"

namespace gpuready {
namespace {

// These are numbered as the toolkit is.
bool follows_toolkit(std::string_view id) {
  return id == "cudart" || id == "nvrtc" || id == "nvjitlink" || id == "nvvm" || id == "ptxas";
}

std::optional<Version> from_installer(Files& files, const Inventory& inventory, std::string_view id,
                                      const std::string& path) {
  const auto size = files.info(path).value_or(FileInfo{}).size_bytes;
  for (const auto& [distribution, native] : inventory.natives_named(name_of(path))) {
    // After one wheel has overwritten another, the size tells whose file this is.
    const bool owns = native->path == path && native->recorded_bytes.value_or(size) == size;
    if (owns && distribution->name.starts_with("nvidia-")) return Version::parse(distribution->version);
  }
  const auto& conda = inventory.conda_packages();
  if (conda.empty() || !is_under(path, parent_of(parent_of(conda.front().record)))) return std::nullopt;
  for (const auto name : {component_kind(id)->conda, std::string_view(follows_toolkit(id) ? "cudatoolkit" : "")}) {
    if (const auto* package = inventory.conda_package(name)) return Version::parse(package->version);
  }
  return std::nullopt;
}

std::optional<Version> from_cudnn_header(Files& files, const std::string& root) {
  const auto text = files.text(root + "/include/cudnn_version.h");
  const auto number = [&](const char* part) {
    return trim(before(after(text, formatted("#define CUDNN_{} ", part)), "\n"));
  };
  return Version::parse(formatted("{}.{}.{}", number("MAJOR"), number("MINOR"), number("PATCHLEVEL")));
}

// ptxas prints "Cuda compilation tools, release 12.9, V12.9.86".
std::optional<Version> from_banner(Files& files, const std::string& path) {
  const auto file = files.open(path);
  if (!file) return std::nullopt;
  try {
    ByteReader reader(*file);
    const auto elf = Elf::read(reader);
    const auto* strings = elf.section(".rodata");
    if (strings == nullptr) return std::nullopt;
    return Version::parse(after(text_in_section(reader, *strings, "compilation tools, release ", 64), ", V"));
  } catch (const Damaged&) {
    return std::nullopt;
  }
}

std::optional<Version> component_version(Files& files, const Inventory* inventory, std::string_view id,
                                         const std::string& found) {
  const auto path = tidy_path(found);
  if (inventory != nullptr) {
    if (auto version = from_installer(files, *inventory, id, path)) return version;
  }
  if (id != "cudnn" && !follows_toolkit(id)) return std::nullopt;
  const auto real = files.real_path(found);
  const auto root = parent_of(parent_of(real));
  auto named = Version::parse(after(name_of(real), ".so."));
  // Every CUDA 11 from 11.2 calls its NVRTC 11.2, and NVVM has a number of its own.
  if (named && named->has_minor() && id != "nvvm" && named->text() != "11.2" && named->text() != "11.0") return named;
  if (id == "cudnn") return from_cudnn_header(files, root);
  if (id == "ptxas") return from_banner(files, real);
  const auto builtins = id == "nvrtc" ? files.glob(parent_of(real), "libnvrtc-builtins*.so.*.*") : Strings{};
  if (!builtins.empty()) return Version::parse(after(name_of(builtins.front()), ".so."));
  return toolkit_version(files, id == "nvvm" ? parent_of(root) : root);
}

std::string hidden_copy(Files& files, const Inventory& inventory, const LibraryChoice& file) {
  for (const auto& [distribution, native] : inventory.natives_named(file.name)) {
    const auto own = files.info(native->path);
    if (own && own->identity != files.info(file.path).value_or(FileInfo{}).identity) return native->path;
  }
  return {};
}

// libcudnn only forwards to parts that it opens by name, so it is their version and their kernels that count.
void add_cudnn(Files& files, const Inventory* inventory, Process& process, std::size_t front, Package& package) {
  const auto choice = process.loaded()[front].choice;
  auto cudnn = describe_component(files, inventory, "cudnn", choice);
  const auto major = Version::parse(after(choice.name, ".so.")).value_or(Version()).major();
  const auto parts = major == 8
                         ? Strings{"ops_infer", "cnn_infer"}
                         : Strings{"graph", "ops", "engines_precompiled", "engines_runtime_compiled", "heuristic"};
  const auto* linkage = process.loaded()[front].linkage();
  for (const auto& part : major >= 8 && linkage != nullptr && linkage->imports_symbol("dlopen") ? parts : Strings{}) {
    auto name = formatted("libcudnn_{}.so.{}", part, major);
    const auto full = formatted("libcudnn_{}.so.{}", part, after(name_of(files.real_path(choice.path)), ".so."));
    if (major > 8 && process.locate(full, front).reason != LoadReason::not_found) name = full;
    const auto located = process.locate(name, front);
    if (located.reason == LoadReason::not_found) continue;
    if (part == parts.front() && tidy_path(parent_of(located.path)) != tidy_path(parent_of(choice.path))) {
      cudnn = describe_component(files, inventory, "cudnn", located);
    }
    auto opened = process.try_open(name, Visibility::local, front);
    for (auto& problem : opened.problems) problem.costs_only_gpu = true;
    if (package.problems.empty()) package.problems = std::move(opened.problems);
    if (opened.index && process.loaded()[*opened.index].object->has_device_code())
      cudnn.files.push_back({.path = located.path});
  }
  if (process.loaded()[front].object->has_device_code()) cudnn.files.push_back({.path = choice.path});
  package.components.push_back(std::move(cudnn));
}

}  // namespace

Component describe_component(Files& files, const Inventory* inventory, std::string_view id, LibraryChoice file) {
  Component component{.id = std::string(id), .file = std::move(file)};
  if (component.file.path.empty()) return component;
  component.version = component_version(files, inventory, id, component.file.path);
  if (inventory != nullptr && component.file.reason == LoadReason::ld_library_path) {
    component.hides = hidden_copy(files, *inventory, component.file);
  }
  return component;
}

void note_glibc_needs(const Process& process, std::size_t first, Package& package) {
  if (process.has_own_loader()) return;
  for (const auto& loaded : std::span(process.loaded()).subspan(std::min(first, process.loaded().size()))) {
    const auto& [name, path, reason, entry] = loaded.choice;
    // Each node has its own copy of the system's libraries.
    if (loaded.linkage() == nullptr || reason == LoadReason::loader_cache || reason == LoadReason::default_folder ||
        path.starts_with("/lib") || path.starts_with("/usr/lib") || name.starts_with("ld-") || name == "libc.so.6")
      continue;
    for (const auto& need : loaded.linkage()->version_needs) {
      if (need.name.starts_with("GLIBC_") && !need.weak)
        package.needs_glibc = std::max(package.needs_glibc, Version::parse(after(need.name, "_")));
    }
  }
}

void add_components(Files& files, const Inventory* inventory, Process& process, std::size_t first, Package& package) {
  note_glibc_needs(process, first, package);
  for (auto index = first; index < process.loaded().size(); ++index) {
    const auto loaded = process.loaded()[index];
    const auto* kind = component_kind(loaded.choice.name);
    if (kind == nullptr || loaded.object == nullptr || contains(package.components, kind->id, &Component::id)) continue;
    if (kind->id == "cudnn") {
      add_cudnn(files, inventory, process, index, package);
      continue;
    }
    auto& component = package.components.emplace_back(describe_component(files, inventory, kind->id, loaded.choice));
    if (kind->has_kernels && loaded.object->has_device_code()) component.files.push_back({.path = loaded.choice.path});
    // These sonames give the CUDA major of whatever links them.
    const bool tells_major = kind->id == "cudart" || kind->id.starts_with("cublas") || kind->id == "nvjitlink";
    if (tells_major && !package.cuda) package.cuda = Version::parse(before(after(loaded.choice.name, ".so."), "."));
  }
}

void check_component_files(Objects& objects, const Inventory& inventory, Package& package) {
  for (const auto& component : package.components) {
    for (const auto& [wheel, own] : inventory.natives_named(name_of(component.file.path))) {
      if (own->path != tidy_path(component.file.path) || !wheel->name.starts_with("nvidia-")) continue;
      for (const auto& native : wheel->natives) {
        const std::string name(name_of(native.path));
        // cuDNN and NVRTC open parts of themselves, and would fail, or mix with another installation's.
        const bool is_part = name.starts_with("libcudnn_") || name.starts_with("libnvrtc-builtins.so");
        if (!is_part || objects.may_hold(parent_of(native.path), name)) continue;
        package.problems = {{.requester = component.file.path, .need = name, .costs_only_gpu = true}};
        return;
      }
    }
  }
}

void note_runtime_compilation(const Linkage& linkage, Package& package) {
  if (!linkage.imports_symbol("nvrtcCompileProgram")) return;
  package.compiles = linkage.imports_symbol("nvrtcGetCUBIN") ? RuntimeCode::cubin : RuntimeCode::ptx;
}

std::optional<DriverOverride> driver_override(Objects& objects, const LibraryChoice& choice) {
  const auto ahead = {LoadReason::ld_library_path, LoadReason::ld_preload, LoadReason::rpath, LoadReason::runpath};
  if (!contains(ahead, choice.reason) || !choice.name.starts_with("libcuda.so")) return std::nullopt;
  const auto real = objects.files().real_path(choice.path);
  const auto& linkage = objects.get(choice.path).linkage;
  const auto release = Version::parse(after(name_of(real), ".so."));
  // A library that calls nothing cannot reach the kernel module.
  return DriverOverride{
      .file = choice,
      .is_stub = real.contains("/stubs/") || (linkage && linkage->imports.empty() && linkage->needed.empty()),
      .release = release && release->major() > 100 ? release : std::nullopt};
}

void add_linked_kernels(const Process& process, std::size_t first, Package& package) {
  for (const auto& loaded : std::span(process.loaded()).subspan(std::min(first, process.loaded().size()))) {
    const auto& name = loaded.choice.name;
    if (loaded.object == nullptr || !loaded.object->has_device_code() || component_kind(name) != nullptr) continue;
    const auto path = tidy_path(loaded.choice.path);
    // NPP's dozen libraries each serve a few image operations.
    if (contains(package.files, path, &CodeFile::path) || name.starts_with("libnpp") ||
        notes_on(canonical_name(words(name_of(name), ".-").front())).has_optional_kernels)
      continue;
    if (is_nvidia_library(name_of(name))) {
      package.components.push_back({.id = "other", .file = loaded.choice, .files = {{.path = path}}});
    } else {
      package.files.push_back({.path = path});
    }
  }
}

}  // namespace gpuready
