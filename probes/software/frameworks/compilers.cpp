// CuPy and Numba, which compile nearly all their kernels at run time with a toolkit that they find then.
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "probes/software/frameworks/framework.hpp"

namespace gpuready {
namespace {

Strings toolkit_roots(const Installation& installation) {
  Strings roots;
  for (const auto* name : {"CUDA_HOME", "CUDA_PATH"}) {
    if (!installation.variable(name).empty()) roots.emplace_back(installation.variable(name));
  }
  return roots;
}

// As cuda.pathfinder: NVIDIA's wheels, the conda environment, the loader's own search, then CUDA_HOME.
// Returns a path, or the soname itself for the loader to look for.
std::string as_pathfinder(const Installation& installation, const Process& process, const std::string& soname) {
  for (const auto& [distribution, native] : installation.inventory.natives_named(soname)) {
    if (distribution->name.starts_with("nvidia-") && installation.files().exists(native->path)) return native->path;
  }
  const auto first_in = [&](const Strings& roots) -> std::optional<std::string> {
    for (const auto& root : roots) {
      for (const auto* folder : {"lib64", "lib", "nvvm/lib64"}) {
        if (auto path = formatted("{}/{}/{}", root, folder, soname); installation.files().exists(path)) return path;
      }
    }
    return std::nullopt;
  };
  if (const auto conda = installation.variable("CONDA_PREFIX"); !conda.empty()) {
    if (auto path = first_in({std::string(conda)})) return *path;
  }
  if (process.locate(soname).reason != LoadReason::not_found) return soname;
  return first_in(toolkit_roots(installation)).value_or(soname);
}

bool uses_pathfinder(const Installation& installation, const std::string& distribution) {
  const auto* installed = installation.inventory.distribution(distribution);
  return installed != nullptr &&
         contains(installation.inventory.requirements(*installed), "cuda-pathfinder", &Requirement::name);
}

std::optional<Version> cupy_cuda(const Installation& installation, const Package& package) {
  auto declared =
      python_string(installation.files().text(package.location + "/.data/_wheel.json"), "cuda").value_or("");
  if (const auto* conda = installation.inventory.conda_package("cuda-version"); declared.empty() && conda != nullptr)
    declared = conda->version;
  if (declared.empty()) {
    // cupy-cuda12x, cupy-cuda102.
    declared = after(package.distribution, "-cuda");
    if (declared.size() == 3) declared.insert(2, ".");
  }
  return Version::parse(declared);
}

bool is_numba_for_gpu(const Installation& installation) {
  if (const auto& program = installation.usage.program(); program && !program->sure.empty())
    return std::ranges::any_of(
        program->sure, [](const std::string& one) { return one.starts_with("numba.cuda") || one == "numba:cuda"; });
  return !installation.usage.is_required("numba");
}

}  // namespace

std::optional<Framework> read_cupy(const Installation& installation) {
  const auto folder = installation.inventory.installed_folder("cupy", "cupy*");
  if (!folder) return std::nullopt;
  Strings names;
  for (const auto& distribution : installation.inventory.distributions()) {
    if (distribution.name.starts_with("cupy-cuda") || distribution.name.starts_with("cupy-rocm"))
      add_once(names, distribution.name);
  }
  append(names, Strings{"cupy", "cupy-backends", "cupyx"});
  Framework cupy(installation, "cupy", *folder, names);
  auto& package = cupy.package;
  package.backend = package.distribution.contains("rocm") ? backend::rocm : backend::cuda;
  const auto backends = "../cupy_backends/cuda";
  cupy.require_module(formatted("{}/api", backends), "runtime");
  if (package.backend == backend::cuda) {
    package.cuda = cupy_cuda(installation, package);
    package.compiles = RuntimeCode::cubin;
    for (const auto* module : {"cuda/cub.*so", "cuda/thrust.*so", "random/_generator_api.*so"}) {
      for (const auto& path :
           installation.files().glob(path_in(*folder, parent_of(module)), std::string(name_of(module))))
        cupy.add_code_file(path);
    }
  }
  if (package.cuda) {
    const bool pathfinder = uses_pathfinder(installation, package.distribution);
    const auto choose = [&](std::string_view id) {
      // cupy-cuda11x is for 11.2 and later.
      const auto soname =
          cuda_soname(id, package.cuda->has_minor() ? *package.cuda : Version(package.cuda->major(), 8));
      return pathfinder ? as_pathfinder(installation, cupy.process, soname) : soname;
    };
    const auto caller =
        cupy.process.loaded().size() > installation.python.loaded().size() ? installation.python.loaded().size() : 0;
    cupy.require_for_gpu(choose("nvrtc"), caller);
    // Only matrix products need it.
    if (const auto cublas = choose("cublas"); cupy.process.locate(cublas, caller).reason != LoadReason::not_found) {
      cupy.require_for_gpu(cublas, caller);
    } else if (package.problems.empty() && installation.can_load()) {
      cupy.add_tool("cublas", {});
    }
  }
  cupy.finish();
  return cupy;
}

std::optional<Framework> read_numba(const Installation& installation, bool stands_alone) {
  const auto folder = installation.inventory.installed_folder("numba", "numba");
  const bool has_cuda_package = installation.inventory.installed_folder("numba_cuda", "numba-cuda").has_value();
  if (!folder || !(has_cuda_package || (stands_alone && is_numba_for_gpu(installation)))) return std::nullopt;
  // Numba's own modules are still checked like any others.
  Framework numba(installation, "numba", *folder, {"numba-cuda"});
  auto& package = numba.package;
  if (const auto* installed = installation.inventory.distribution("numba")) package.version = installed->version;
  Strings roots{installation.interpreter.environment.prefix};
  append(roots, toolkit_roots(installation));
  // A toolkit that merely happens to be on the machine is no sign that Numba is meant for the GPU.
  if (has_cuda_package) roots.push_back(installation.usr_local + "/cuda");
  Strings compilers;
  Strings libdevices;
  for (const auto* wheel : {"nvidia/cu13", "nvidia/cuda_nvcc"}) {
    if (const auto found = installation.on_import_path(parent_of(wheel), std::string(name_of(wheel)));
        found && has_cuda_package) {
      roots.insert(roots.begin(), *found);
    }
  }
  for (const auto& root : roots) {
    for (const auto* place : {"/nvvm/lib64", "/lib"})
      append(compilers, installation.files().glob(root + place, "libnvvm.so*"));
    for (const auto* place : {"/nvvm/libdevice", "/lib"}) libdevices.push_back(root + place + "/libdevice.10.bc");
  }
  package.backend = has_cuda_package || !compilers.empty() ? backend::cuda : backend::cpu;
  if (package.backend == backend::cpu)
    return installation.files().exists(installation.usr_local + "/cuda/nvvm") ? std::nullopt
                                                                              : std::optional(std::move(numba));
  numba.require_for_gpu(compilers.empty() ? "libnvvm.so" : compilers.front(), 0);
  numba.add_tool("libdevice", libdevices);
  numba.finish();
  if (const auto* nvvm = find_by(package.components, "nvvm", &Component::id)) package.cuda = nvvm->version;
  // With nvJitLink it makes cubins itself. Otherwise the driver gets PTX.
  const auto linker = cuda_soname("nvjitlink", package.cuda.value_or(Version(12)));
  const bool links =
      has_cuda_package &&
      numba.process.locate(as_pathfinder(installation, numba.process, linker)).reason != LoadReason::not_found;
  package.compiles = links ? RuntimeCode::cubin : RuntimeCode::ptx;
  return numba;
}

}  // namespace gpuready
