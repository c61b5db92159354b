// The C compiler and the nvcc that PyTorch and its companions start inside a job. None is run here.
#include <algorithm>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/text.hpp"
#include "collect/toolkit.hpp"
#include "model/package_notes.hpp"
#include "probes/software/frameworks/framework.hpp"

namespace gpuready {
namespace {

using CompilerProblems = std::vector<CompilerProblem>;

// CC, then gcc, then clang. CC is taken as one word.
std::optional<std::string> c_compiler(const Installation& installation) {
  const auto chosen = installation.variable("CC");
  for (const auto name : chosen.empty() ? words("gcc clang") : std::vector{chosen}) {
    if (auto path = installation.files().find_program(name, formatted("{}:.", installation.variable("PATH"))))
      return path;
  }
  return std::nullopt;
}

CompilerProblems problems_of_c(const Installation& installation) {
  CompilerProblems problems;
  if (!c_compiler(installation))
    problems.push_back({.fault = CompilerFault::no_c_compiler, .found = std::string(installation.variable("CC"))});
  const auto& [environment, variables, library_name, uses_system_packages] = installation.interpreter;
  Strings folders{formatted("{}/include/{}", environment.base_prefix, library_name)};
  for (const auto* name : {"CPATH", "C_INCLUDE_PATH"}) append(folders, words(variables[name], ":"));
  const auto has_header = [&](const std::string& folder) { return installation.files().exists(folder + "/Python.h"); };
  if (!environment.python.empty() && std::ranges::none_of(folders, has_header))
    problems.push_back({.fault = CompilerFault::no_python_header, .path = folders.front()});
  return problems;
}

// As PyTorch finds it. A variable that is set is not tested.
std::string cuda_home(const Installation& installation) {
  for (const auto* name : {"CUDA_HOME", "CUDA_PATH"}) {
    if (!installation.variable(name).empty()) return std::string(installation.variable(name));
  }
  const auto nvcc = installation.files().find_program("nvcc", installation.variable("PATH"));
  return nvcc ? parent_of(parent_of(*nvcc)) : installation.usr_local + "/cuda";
}

// From its name, or from the one folder of its own that it has.
std::optional<int> gcc_major(Files& files, const std::string& path) {
  const auto real = files.real_path(path);
  if (!name_of(real).contains("gcc")) return std::nullopt;
  if (const auto named = Version::parse(after(name_of(real), "gcc-"))) return named->major();
  Strings releases;
  for (const auto& machine : files.glob(parent_of(parent_of(real)) + "/lib/gcc", "*"))
    append(releases, files.glob(machine, "[0-9]*"));
  return releases.size() == 1 ? parse_number(before(name_of(releases.front()), ".")) : std::nullopt;
}

std::optional<CompilerProblem> problem_of_gcc(const Installation& installation, const std::string& home) {
  for (const auto* name : {"NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    if (!installation.variable(name).empty()) return std::nullopt;
  }
  const auto header = installation.files().text(home + "/include/crt/host_config.h");
  const auto newest = parse_number(trim(before(after(header, "#if __GNUC__ > "), "\n")));
  const auto gcc = c_compiler(installation);
  const auto found = gcc && newest ? gcc_major(installation.files(), *gcc) : std::nullopt;
  if (!found || found <= newest) return std::nullopt;
  return CompilerProblem{.fault = CompilerFault::gcc_too_new,
                         .path = home,
                         .found = std::to_string(*found),
                         .wanted = std::to_string(*newest)};
}

CompilerProblems problems_of_nvcc(const Installation& installation, const Version& cuda, bool checks_release) {
  const auto home = cuda_home(installation);
  if (!installation.files().exists(home + "/bin/nvcc")) return {{.fault = CompilerFault::no_toolkit, .path = home}};
  const auto release = toolkit_version(installation.files(), home);
  // DeepSpeed allows another minor only up to CUDA 12.
  if (checks_release && release && installation.variable("DS_SKIP_CUDA_CHECK") != "1" &&
      (release->major() != cuda.major() || (cuda.major() > 12 && release->major_minor() != cuda.major_minor())))
    return {{.fault = CompilerFault::other_toolkit, .path = home, .found = release->major_minor().text()}};
  const auto gcc = problem_of_gcc(installation, home);
  return gcc ? CompilerProblems{*gcc} : CompilerProblems{};
}

CompilerProblems build_locks(const Installation& installation) {
  auto& files = installation.files();
  Strings roots{std::string(installation.variable("TORCH_EXTENSIONS_DIR"))};
  if (roots.front().empty()) {
    const auto cache = installation.variable("XDG_CACHE_HOME");
    const auto home = cache.empty() ? path_in(installation.variable("HOME"), ".cache") : std::string(cache);
    const auto python = installation.interpreter.environment.python_version.value_or(Version());
    roots = files.glob(home + "/torch_extensions", formatted("py{}{}_*", python.major(), python.minor()));
  }
  CompilerProblems locks;
  for (const auto& root : roots) {
    for (const auto& build : files.glob(root, "*")) {
      if (files.exists(build + "/lock")) locks.push_back({.fault = CompilerFault::stale_lock, .path = build + "/lock"});
    }
  }
  return locks;
}

}  // namespace

std::vector<CompilerProblem> find_compiler_problems(const Installation& installation, const Package& torch) {
  if (torch.backend == backend::cpu) return {};
  const auto& inventory = installation.inventory;
  const auto compiles = installation.usage.program().value_or(Program{}).compiles;
  CompilerProblems all;
  const auto add = [&](const CompilerProblems& problems, const std::string& package, bool is_sure) {
    for (auto problem : problems) {
      if (contains(all, problem.fault, &CompilerProblem::fault)) continue;
      problem.package = package;
      // Another release matters only once an operator is built, and a lock may be that of another extension.
      problem.is_sure =
          is_sure && problem.fault != CompilerFault::other_toolkit && problem.fault != CompilerFault::stale_lock;
      all.push_back(std::move(problem));
    }
  };
  if (contains(compiles, "cpp_extension")) {
    add(problems_of_c(installation), "cpp_extension", true);
    add(build_locks(installation), "cpp_extension", false);
  }
  if (torch.cuda && contains(compiles, "cuda_extension"))
    add(problems_of_nvcc(installation, *torch.cuda, false), "cpp_extension", true);
  bool starts_triton = contains(compiles, "torch.compile") || contains(compiles, "triton.jit");
  for (const auto& distribution : inventory.distributions()) {
    const auto& notes = notes_on(distribution.name);
    if (notes.compiler.empty() || !installation.usage.of(distribution.name) ||
        inventory.distribution(notes.precompiled_by) != nullptr)
      continue;
    const bool is_sure = notes.compiles_always && installation.usage.is_named(distribution.name);
    if (notes.compiler == "triton") starts_triton = starts_triton || is_sure;
    if (notes.compiler == "triton" || !torch.cuda) continue;
    auto problems = problems_of_nvcc(installation, *torch.cuda, notes.compiler == "matching-nvcc");
    add(problems, distribution.name, is_sure && contains(problems, CompilerFault::no_toolkit, &CompilerProblem::fault));
    add(build_locks(installation), distribution.name, false);
  }
  if (Version::parse(torch.version) >= Version(2) && inventory.package_folder("triton"))
    add(problems_of_c(installation), "torch.compile", starts_triton);
  return all;
}

}  // namespace gpuready
