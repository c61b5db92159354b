#pragma once

#include "facts/host.hpp"
#include "facts/libraries.hpp"

namespace gpuready {

struct CodeFile {
  std::string path;
  DeviceCode code;
  GPUREADY_FIELDS(path, code)
};

// One of NVIDIA's libraries or tools, as a package would get it.
struct Component {
  // As in data/cuda.toml: "cudnn", "nvrtc", "ptxas".
  std::string id;
  // With reason not_found and no path if it is absent.
  LibraryChoice file;
  std::optional<Version> version;
  // The oldest version that the package accepts.
  std::optional<Version> needs;
  // The environment's own copy, if another wins.
  std::string hides;
  // Those that hold its kernels.
  std::vector<CodeFile> files;
  GPUREADY_FIELDS(id, file, version, needs, hides, files)
};

GPUREADY_ENUM(Role, framework, extension, program)
// `local` was built on this machine.
GPUREADY_ENUM(Installer, pip, conda, local)

// The kinds of build that the readers of packages can tell apart. Each vendor names the one that runs on its devices.
namespace backend {
inline constexpr const char* cpu = "cpu";
inline constexpr const char* cuda = "cuda";
inline constexpr const char* rocm = "rocm";
inline constexpr const char* xpu = "xpu";
inline constexpr const char* hpu = "hpu";
}  // namespace backend

// What a package asks NVRTC or NVVM for. PTX must suit the driver; a cubin need not.
GPUREADY_ENUM(RuntimeCode, none, cubin, ptx)

// A package that gives a framework another vendor's devices.
struct Plugin {
  std::string name;
  std::string backend = backend::cpu;
  std::string version;
  // The framework's release that it insists on.
  std::string built_for;
  // "for Intel GPUs", where the framework is a build that it cannot work with.
  std::string needs_build;
  GPUREADY_FIELDS(name, backend, version, built_for, needs_build)
};

GPUREADY_ENUM(CompilerFault, no_c_compiler, no_python_header, no_toolkit, other_toolkit, gcc_too_new, stale_lock)

// What would stop a package from compiling as the job runs.
struct CompilerProblem {
  CompilerFault fault = CompilerFault::no_c_compiler;
  std::string package;
  // The file or folder in question, and what was found and wanted of it.
  std::string path;
  std::string found;
  std::string wanted;
  // The program is known to make it compile.
  bool is_sure = false;
  GPUREADY_FIELDS(fault, package, path, found, wanted, is_sure)
};

// How a launch uses a package. One that it does not use is not read.
GPUREADY_ENUM(Use, surely, possibly)

// What gets one verdict: a Python or conda package, a program, a library.
struct Package {
  // As it is imported, and as it is installed.
  std::string name;
  std::string distribution;
  std::string version;
  std::string location;
  Role role = Role::extension;
  Installer installer = Installer::pip;
  // What pip install was given for a local build: a folder or a repository, after -e if it is editable.
  Strings source;
  // Known for frameworks, and for whatever holds device code.
  std::optional<std::string> backend;
  std::vector<Plugin> plugins;
  std::optional<Version> cuda;
  std::string machine;
  // The framework that it extends.
  std::string extends;
  // The framework release that it says it was built for.
  std::string built_for;
  std::vector<CodeFile> files;
  std::vector<Component> components;
  RuntimeCode compiles = RuntimeCode::none;
  std::vector<LoadProblem> problems;
  // Files that it was installed with and that are gone.
  Strings absent_files;
  // "name==version" of the distribution that installed the first of them.
  std::string absent_from;
  // The file for this CUDA version that it looks for and does not ship.
  std::string absent_variant;
  // A module built against NumPy 1.
  std::string numpy1_module;
  Use use = Use::surely;

  // Its own, and those of the packages that compile for it.
  std::vector<CompilerProblem> compiler_problems;
  // The name of conda's build, where the table says that it is not the one for GPUs.
  std::string unfit_build;
  // The newest that its own files need.
  std::optional<Version> needs_glibc;
  // Why the loader was not followed for it.
  std::string unloaded;
  GPUREADY_FIELDS(name, distribution, version, location, role, installer, source, backend, plugins, cuda, machine,
                  extends, built_for, files, components, compiles, problems, absent_files, absent_from, absent_variant,
                  numpy1_module, use, compiler_problems, unfit_build, needs_glibc, unloaded)

  [[nodiscard]] bool runs_on(std::string_view wanted) const;
  // "CUDA 12.4", or nothing.
  [[nodiscard]] std::string toolkit() const { return cuda ? "CUDA " + cuda->text() : ""; }
  [[nodiscard]] bool uses_accelerator() const;
  // It is a build whose extensions bring their kernels compiled.
  [[nodiscard]] bool has_machine_code() const { return backend == backend::cuda || backend == backend::rocm; }
  // Sets the backend from the device code in its files.
  void infer_backend(bool calls_cuda);
};

// A package on the import path ahead of the environment's own copy.
struct Shadow {
  std::string name;
  std::string version;
  std::string folder;
  // "user-site" or "PYTHONPATH".
  std::string source;
  std::string hidden_version;
  // A requirement that the hidden copy meets and this one does not: "transformers needs huggingface-hub<1.0".
  std::string breaks;
  GPUREADY_FIELDS(name, version, folder, source, hidden_version, breaks)
};

// Two distributions that installed the same file.
struct Overlap {
  std::string file;
  // "name==version". The winner is the one whose copy is on disk.
  std::string winner;
  std::string loser;
  // False if the copies cannot be told apart.
  bool is_winner_known = false;
  // The framework that needs the loser's copy, with its toolkit, and one that needs the winner's.
  std::string victim;
  std::string victim_toolkit;
  std::string rival;
  // The winner is the loser's CPU build.
  bool is_cpu_twin = false;
  GPUREADY_FIELDS(file, winner, loser, is_winner_known, victim, victim_toolkit, rival, is_cpu_twin)
};

// A distribution whose metadata is there and whose code is not.
struct LostPackage {
  // "name==version"
  std::string pinned;
  GPUREADY_FIELDS(pinned)
};

// A module that is sure to be imported, and that is not there.
struct MissingModule {
  std::string module;
  // The distribution that imports it and the file in which it does, or nothing for the program itself.
  std::string needed_by;
  std::string importer;
  // What pip is to install, where the metadata says.
  std::string requirement;
  // It is listed as installed, and its files are gone.
  bool is_purged = false;
  // The program may have added to the import path by then.
  bool is_in_doubt = false;
  // The user's other environments that have it.
  Strings elsewhere;
  GPUREADY_FIELDS(module, needed_by, importer, requirement, is_purged, is_in_doubt, elsewhere)
};

// An installed release that another package's pin forbids, where the two are known to break.
struct BrokenPin {
  std::string needed_by;
  std::string requirement;
  std::string installed;
  GPUREADY_FIELDS(needed_by, requirement, installed)
};

// What the Python programs of a launch import, as far as their text tells.
struct Program {
  // From the environment, in order: "a.b", or "a.b:c" for `from a.b import c`.
  Strings sure;
  // Top-level modules that it names anywhere else, as under `if` or `try`.
  Strings possible;
  // The top-level modules of the sure ones that come before any line that may add to the import path.
  Strings leading;
  // Those that a folder or a compiled module beside it may supply, where the environment does not.
  Strings local;
  // What it is sure to have compiled: "torch.compile", "triton.jit", "cpp_extension", "cuda_extension".
  Strings compiles;
  // It also runs code that its text does not name.
  bool is_dynamic = false;
  // Why its imports are unknown, if it could not be read for a reason of its own.
  std::string doubt;
  GPUREADY_FIELDS(sure, possible, leading, local, compiles, is_dynamic, doubt)
};

struct BadPath {
  std::string path;
  // Completes "PATH ...".
  std::string reason;
  GPUREADY_FIELDS(path, reason)
};

GPUREADY_ENUM(EnvironmentKind, conda, venv, uv, interpreter, folder, wheel)

struct Environment {
  EnvironmentKind kind = EnvironmentKind::interpreter;
  std::string name;
  std::string prefix;
  // The installation behind a venv, or else the prefix.
  std::string base_prefix;
  std::string python;
  std::optional<Version> python_version;
  // Why the interpreter cannot start.
  std::optional<BadPath> broken_python;
  // The name on PATH that starts it, such as "python3". Empty if it takes its path.
  std::string typed_name;
  // Where `python` leads, if the environment is activated and that is elsewhere.
  std::string python_on_path;
  // An activation script that sets a search path by running something.
  std::string unfollowed_script;
  bool has_pip = false;
  Strings import_path;
  std::string numpy;
  // "name==version" of what fixes must keep in step with a framework.
  Strings companions;
  // The names of NVIDIA's wheels that end in a CUDA major. Those of two majors share their folders.
  Strings cuda_wheels;

  std::vector<Shadow> shadows;
  std::vector<Overlap> overlaps;
  std::vector<LostPackage> lost_packages;
  std::vector<MissingModule> missing_modules;
  std::vector<BrokenPin> broken_pins;

  // The frameworks that the program does not use.
  Strings unused;
  std::vector<BadPath> unreadable;
  std::vector<BadPath> broken_links;
  std::size_t modules_checked = 0;
  // The variables that activating it would change.
  Variables activation;
  GPUREADY_FIELDS(kind, name, prefix, base_prefix, python, python_version, broken_python, typed_name, python_on_path,
                  unfollowed_script, has_pip, import_path, numpy, companions, cuda_wheels, shadows, overlaps,
                  lost_packages, missing_modules, broken_pins, unused, unreadable, broken_links, modules_checked,
                  activation)

  [[nodiscard]] bool is_venv() const { return kind == EnvironmentKind::venv || kind == EnvironmentKind::uv; }
};

// What one TARGET holds.
struct Software {
  std::string target;
  std::optional<Environment> environment;
  std::vector<Package> packages;
  // The container image that it is in, if any.
  std::string image;
  // Unset, each package's plain import is the question.
  std::optional<Program> program;
  GPUREADY_FIELDS(target, environment, packages, image, program)
};

struct InspectedFile {
  std::string path;
  // "shared library", "archive".
  std::string kind;
  std::string machine;
  DeviceCode code;
  std::vector<TreeLine> libraries;
  std::vector<LoadProblem> problems;
  GPUREADY_FIELDS(path, kind, machine, code, libraries, problems)
};

// A libcuda that LD_LIBRARY_PATH or LD_PRELOAD puts ahead of the node's own. A job inherits those.
struct DriverOverride {
  LibraryChoice file;
  bool is_stub = false;
  // From the name of the real file.
  std::optional<Version> release;
  GPUREADY_FIELDS(file, is_stub, release)
};

struct SoftwareFacts {
  std::vector<Software> targets;
  std::vector<DriverOverride> driver_overrides;
  // From `inspect`.
  std::vector<InspectedFile> files;
  std::size_t files_without_code = 0;
  std::vector<BadPath> damaged_files;
  std::vector<BadPath> unreadable;
  // Inputs that the user named and that cannot be used.
  std::vector<BadPath> bad_inputs;
  // The variable that names an activated environment which is not there.
  std::string lost_environment;
  GPUREADY_FIELDS(targets, driver_overrides, files, files_without_code, damaged_files, unreadable, bad_inputs,
                  lost_environment)
};

}  // namespace gpuready
