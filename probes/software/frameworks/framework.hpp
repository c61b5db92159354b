// Each framework's reader retraces what its import and first GPU call would load.
#pragma once

#include "probes/software/components.hpp"
#include "python/usage.hpp"

namespace gpuready {

// One Python environment, open for reading from any thread.
struct Installation {
  Objects& objects;
  const Interpreter& interpreter;
  const Inventory& inventory;
  const Usage& usage;
  // As it is before the first import.
  const Process& python;
  // Where toolkits are usually installed.
  std::string usr_local;
  // Why the loader cannot be followed past the interpreter, if it cannot.
  std::string unloadable;

  [[nodiscard]] bool can_load() const { return unloadable.empty(); }
  [[nodiscard]] Files& files() const { return objects.files(); }
  [[nodiscard]] std::string_view variable(const std::string& name) const { return interpreter.variables[name]; }
  // The first file on the import path that matches, as in ("nvidia/cublas/lib", "libcublas.so.*").
  [[nodiscard]] std::optional<std::string> on_import_path(const std::string& folder, const std::string& pattern) const;
  [[nodiscard]] Installer installer_of(const Distribution* distribution) const;
  // As Package::source, if pip noted it.
  [[nodiscard]] Strings source_of(const Distribution& distribution) const;
  // Whether Python would consider a file of this name for import.
  [[nodiscard]] bool fits_python(std::string_view module_name) const;
};

// A framework in the middle of being imported.
class Framework {
 public:
  // The first of `distributions` that is installed is the one that a fix names.
  Framework(const Installation& installation, const std::string& name, std::string folder, Strings distributions);

  // Opens a file that must load. A failure is noted, and ends the import.
  std::optional<std::size_t> require(const std::string& name, Visibility visibility = Visibility::local);
  // The extension module STEM in a folder of the package, if there is one.
  std::optional<std::size_t> require_module(const std::string& folder, const std::string& stem);
  // Opens a library at the first GPU call. Without it the import works and the GPU does not.
  void require_for_gpu(const std::string& name, std::size_t caller);
  // Opens a file by its path, as Python code does to get ahead of the loader's search.
  Opened preload(const std::string& path);
  void add_code_file(const std::string& path);
  void add_tool(std::string_view id, const Strings& candidates);
  // The floor that a distribution's metadata puts on cuDNN.
  void note_cudnn_floor(const Distribution* distribution);
  // Lists the components that were loaded, and the recorded files that are gone.
  void finish();

  [[nodiscard]] bool imports() const;

  Package package;
  Process process;
  // The distributions that it is made of, which are not judged again as extensions.
  Strings parts;

 private:
  const Installation* installation_;
  std::optional<Version> cudnn_floor_;
};

// The first quoted string after a key in Python source, or nothing if the value is not a string.
std::optional<std::string> python_string(std::string_view source, std::string_view key);

// The sonames that a CUDA release gives its libraries, by component id. cuDNN's is not among them.
std::string cuda_soname(std::string_view id, const Version& cuda);

// From the files that declare a build; wheels that are not installed have them too.
void describe_torch(std::string_view version_py, Package& package);
bool holds_torch_kernels(std::string_view name);
// Older wheels link cuSPARSE, cuDNN and others into libtorch_cuda.so. Once its code is read, this sets theirs apart
// from PyTorch's own, whose targets CUDAConfig.h declares.
inline constexpr const char* torch_architectures_header = "include/ATen/cuda/CUDAConfig.h";
void separate_bundled_code(std::string_view header, Package& torch);
void describe_tensorflow(std::string_view build_info_py, Package& package);

void add_torch_plugins(const Installation& installation, Framework& torch);
// For TensorFlow and JAX. True if it makes an Intel build of them.
bool add_intel_plugin(const Installation& installation, Framework& framework);
void load_level_zero(Framework& framework);

// Nothing if it is not installed.
std::optional<Framework> read_torch(const Installation& installation);
std::optional<Framework> read_tensorflow(const Installation& installation);
std::optional<Framework> read_jax(const Installation& installation);
std::optional<Framework> read_cupy(const Installation& installation);
// Numba is often there only for the CPU, so it counts where it has its CUDA package, or stands alone for its own sake.
std::optional<Framework> read_numba(const Installation& installation, bool stands_alone);

// Of PyTorch and of the packages that compile for it as the job runs.
std::vector<CompilerProblem> find_compiler_problems(const Installation& installation, const Package& torch);

}  // namespace gpuready
