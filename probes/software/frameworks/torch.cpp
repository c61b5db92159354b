#include "base/lists.hpp"
#include "base/paths.hpp"
#include "probes/software/frameworks/framework.hpp"

namespace gpuready {
namespace {

struct Preload {
  std::string folder;
  std::string pattern;
};

// Pairs such as ("cublas", "libcublas.so.*[0-9]"), in the order of the source.
std::vector<Preload> preloads_in(std::string_view source) {
  std::vector<Preload> preloads;
  for (const auto line : split(source, '\n')) {
    if (!line.contains(".so.*") || trim(line).starts_with('#')) continue;
    const auto parts = words(line, "\"'");
    const auto pattern = std::ranges::find_if(parts, [](auto part) { return part.contains(".so.*"); });
    if (pattern - parts.begin() >= 2) preloads.push_back({std::string(*(pattern - 2)), std::string(*pattern)});
  }
  return preloads;
}

void preload_wheels(const Installation& installation, Framework& torch, const std::vector<Preload>& preloads) {
  const auto major = torch.package.cuda.value_or(Version()).major();
  for (const auto& [folder, pattern] : preloads) {
    auto path = installation.on_import_path(formatted("nvidia/{}/lib", folder), pattern);
    if (!path) path = installation.on_import_path(formatted("nvidia/cu{}/lib", major), pattern);
    if (path && !torch.preload(*path)) return;
  }
}

// What __init__.py does around libtorch_global_deps.so differs in nearly every release, so it is read from there.
void load_global_dependencies(const Installation& installation, Framework& torch, std::string_view source) {
  const auto path = torch.package.location + "/lib/libtorch_global_deps.so";
  const bool exists = installation.files().exists(path);
  // In conda's builds it is a link into the environment's lib.
  if (!exists && !installation.files().glob(parent_of(path), "libtorch_global_deps.so*").empty())
    torch.package.absent_files.push_back(path);
  if (!exists || !installation.can_load()) return;
  const auto start = std::min({source.find("def _preload_cuda"), source.find("def _load_global_deps"), source.size()});
  const auto functions = before(source.substr(start), "\nif (USE_RTLD_GLOBAL");
  if (!torch.process.try_open(path, Visibility::global)) {
    preload_wheels(installation, torch, preloads_in(functions));
  } else if (const auto body = before(after(functions, "ctypes.CDLL(global_deps_lib_path"), "except OSError");
             body.contains("_preload_cuda")) {
    // From 2.6 it also preloads after a success, so that a toolkit on the path cannot hide nvJitLink.
    const auto is_runtime = [&](const Loaded& loaded) {
      return loaded.choice.path.contains(body.contains("nvidia/cuda_runtime") ? "nvidia/cuda_runtime" : "libcudart.so");
    };
    const auto named = preloads_in(body);
    if (std::ranges::any_of(torch.process.loaded(), is_runtime)) {
      preload_wheels(installation, torch, named.empty() ? preloads_in(functions) : named);
    }
  }
  torch.require(path, Visibility::global);
}

void load(const Installation& installation, Framework& torch) {
  const auto lib = torch.package.location + "/lib";
  const auto source = installation.files().text(torch.package.location + "/__init__.py");
  load_global_dependencies(installation, torch, source);
  torch.require_module(".", "_C");
  auto libraries = installation.files().glob(lib, "lib*.so");
  for (const auto& loaded : torch.process.loaded()) libraries.push_back(loaded.choice.path);
  // New conda builds keep them in the environment's lib.
  if (const auto shared = installation.interpreter.environment.prefix + "/lib/libtorch_cuda.so";
      torch.package.installer == Installer::conda && torch.package.backend == backend::cuda &&
      !installation.files().exists(lib + "/libtorch_cuda.so")) {
    libraries.push_back(shared);
  }
  for (const auto& path : libraries) {
    if (!holds_torch_kernels(name_of(path)) || (installation.objects.get(path).error && !is_under(path, lib))) continue;
    if (!torch.process.find(name_of(path))) torch.require(path);
    if (torch.package.backend != backend::cpu) torch.add_code_file(path);
  }
  for (const auto* late : {"libcaffe2_nvrtc.so", "libtorch_cuda_linalg.so"}) {
    if (contains(libraries, path_in(lib, late))) torch.require_for_gpu(path_in(lib, late), 0);
  }
}

// rocBLAS reads its kernels from files that are named for their target, and stops if there is none.
void add_rocblas_data(const Installation& installation, Package& torch) {
  const auto folder = torch.location + "/lib/rocblas/library";
  Bundle bundle{.count = 1};
  for (const auto& path : installation.files().glob(folder, "*gfx[0-9]*")) {
    add_once(bundle.architectures, "gfx" + std::string(words(after(name_of(path), "gfx"), ".-_").at(0)));
  }
  if (!bundle.architectures.empty()) torch.files.push_back({.path = folder, .code = {.bundles = {bundle}}});
}

}  // namespace

void describe_torch(std::string_view version_py, Package& package) {
  package.version = python_string(version_py, "__version__").value_or(package.version);
  package.cuda = Version::parse(python_string(version_py, "cuda").value_or(""));
  package.backend = package.cuda ? backend::cuda : backend::cpu;
  // `cuda` is None in these too.
  if (python_string(version_py, "hip")) package.backend = backend::rocm;
  if (python_string(version_py, "xpu") || package.version.contains("xpu")) package.backend = backend::xpu;
}

void separate_bundled_code(std::string_view header, Package& torch) {
  Strings declared;
  for (const auto flag : words(before(after(header, "NVCC_FLAGS_EXTRA"), "\n"), ";,\" ")) {
    if (flag.starts_with("code=sm_")) declared.emplace_back(after(flag, "="));
  }
  const auto is_own = [&](const CodeGroup& group) {
    return std::ranges::all_of(declared,
                               [&](const auto& target) { return contains(group.entries, target, &CodeEntry::text); });
  };
  // Where no part has the declared targets, the bytes win.
  if (std::ranges::none_of(torch.files,
                           [&](const CodeFile& file) { return std::ranges::any_of(file.code.groups, is_own); }))
    return;
  Component bundled{.id = "bundled"};
  for (auto& file : torch.files) {
    auto others = filtered(file.code.groups, std::not_fn(is_own));
    std::erase_if(file.code.groups, std::not_fn(is_own));
    if (others.empty()) continue;
    bundled.file = {.name = std::string(name_of(file.path)), .path = file.path};
    bundled.files.push_back({.path = file.path, .code = {.groups = std::move(others)}});
  }
  if (!bundled.files.empty()) torch.components.push_back(std::move(bundled));
}

// libtorch_cuda_linalg.so is mostly MAGMA and cuSOLVER, which choose kernels for each GPU.
bool holds_torch_kernels(std::string_view name) {
  return name == "libtorch.so" || name == "libcaffe2_gpu.so" || name == "libtorch_hip.so" ||
         name.starts_with("libtorch_xpu") || (name.starts_with("libtorch_cuda") && !name.contains("linalg"));
}

std::optional<Framework> read_torch(const Installation& installation) {
  const auto folder = installation.inventory.installed_folder("torch", "torch");
  const auto* distribution = installation.inventory.distribution("torch");
  if (!folder && distribution == nullptr) return std::nullopt;
  Framework torch(installation, "torch",
                  folder.value_or(distribution == nullptr ? "" : distribution->folder->path + "/torch"), {"torch"});
  auto& package = torch.package;
  const auto version_file = package.location + "/version.py";
  const auto version_py = installation.files().read(version_file);
  if (!version_py || !python_string(*version_py, "__version__")) {
    if (version_py || !version_py.error().is_absent()) {
      const auto reason = version_py ? "names no version" : version_py.error().reason;
      package.problems.push_back({.fault = LoadFault::damaged, .requester = version_file, .need = reason});
    } else {
      package.absent_files.push_back(version_file);
    }
    return torch;
  }
  describe_torch(*version_py, package);
  torch.note_cudnn_floor(distribution);
  add_torch_plugins(installation, torch);
  load(installation, torch);
  if (package.runs_on(backend::xpu)) load_level_zero(torch);
  torch.finish();
  package.compiler_problems = find_compiler_problems(installation, package);
  if (package.backend == backend::rocm) add_rocblas_data(installation, package);
  const auto main_library = package.location + "/lib/libtorch_cuda.so";
  if (package.backend == backend::cuda && package.files.empty() && !installation.files().exists(main_library)) {
    add_once(package.absent_files, main_library);
  }
  return torch;
}

}  // namespace gpuready
