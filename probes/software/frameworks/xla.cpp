// TensorFlow and JAX, which both compile through XLA and open CUDA's libraries only at the first GPU call.
#include "base/lists.hpp"
#include "probes/software/frameworks/framework.hpp"

namespace gpuready {
namespace {

// The first of them that is loaded.
std::size_t caller_among(const Framework& framework, const Strings& names) {
  for (const auto& name : names) {
    if (const auto index = framework.process.find(name)) return *index;
  }
  return 0;
}

Strings wheel_toolkits(const Installation& installation) {
  Strings folders;
  for (const auto* name : {"cu13", "cuda_nvcc"}) {
    if (const auto folder = installation.on_import_path("nvidia", name)) folders.push_back(*folder);
  }
  return folders;
}

// XLA compiles with the ptxas and the libdevice of the first folder that has each.
void add_xla_tools(const Installation& installation, Framework& framework, const Strings& own_folders) {
  Strings roots;
  const auto flag = words(after(installation.variable("XLA_FLAGS"), "--xla_gpu_cuda_data_dir="), " \"'");
  if (!flag.empty()) roots.emplace_back(flag.front());
  append(roots, own_folders);
  const auto cuda = framework.package.cuda.value_or(Version()).major_minor();
  append(roots, Strings{"./cuda_sdk_lib", formatted("{}/cuda-{}", installation.usr_local, cuda),
                        installation.usr_local + "/cuda"});
  // Where conda-forge's builds and newer releases look.
  if (framework.package.installer == Installer::conda) roots.push_back(installation.interpreter.environment.prefix);
  if (!installation.variable("CUDA_DIR").empty()) roots.emplace_back(installation.variable("CUDA_DIR"));
  framework.add_tool("libdevice",
                     mapped(roots, [](const auto& root) { return root + "/nvvm/libdevice/libdevice.10.bc"; }));
  auto assemblers = mapped(roots, [](const auto& root) { return root + "/bin/ptxas"; });
  if (const auto on_path = installation.files().find_program("ptxas", installation.variable("PATH"))) {
    assemblers.insert(assemblers.begin() + static_cast<std::ptrdiff_t>(own_folders.size() + (flag.empty() ? 0 : 1)),
                      *on_path);
  }
  framework.add_tool("ptxas", assemblers);
}

// Calls such as _load("cublas", ["libcublas.so.12", "libcublasLt.so.12"]). JAX ignores their failures.
void preload_jax_wheels(const Installation& installation, Framework& jax, std::string_view source) {
  for (const auto line : split(source, '\n')) {
    if (!trim(line).starts_with("_load(\"")) continue;
    const auto parts = split(line, '"');
    for (std::size_t index = 3; index < parts.size(); index += 2) {
      const auto path = installation.on_import_path(formatted("nvidia/{}/lib", parts[1]), std::string(parts[index]));
      if (path && installation.can_load()) jax.preload(*path);
    }
  }
}

// The CUDA major, and the plugin's folder. Before plugins, the CUDA build was a jaxlib of its own.
std::optional<std::pair<int, std::string>> find_jax_plugin(const Installation& installation, const std::string& jaxlib,
                                                           std::string_view version) {
  for (const int major : {13, 12, 11}) {
    if (const auto folder = installation.on_import_path("jax_plugins", formatted("xla_cuda{}", major)))
      return std::pair(major, *folder);
  }
  if (installation.files().glob(jaxlib + "/cuda", "*.so").empty()) return std::nullopt;
  const auto* conda = installation.inventory.conda_package("jaxlib");
  const auto digits = after(conda != nullptr ? std::string_view(conda->build) : version, "cuda").substr(0, 2);
  return std::pair(parse_number(digits).value_or(12), std::string());
}

}  // namespace

void describe_tensorflow(std::string_view build_info_py, Package& package) {
  auto cuda = python_string(build_info_py, "cuda_version");
  if (!cuda) cuda = python_string(build_info_py, "cuda_version_number");
  const auto is_set = [&](const char* key) {
    return before(after(build_info_py, key).substr(0, 12), "False").contains("True");
  };
  package.cuda = Version::parse(cuda.value_or(""));
  package.backend = is_set("is_cuda_build") ? backend::cuda : backend::cpu;
  if (is_set("is_rocm_build")) package.backend = backend::rocm;
  if (package.backend != backend::cuda) package.cuda.reset();
}

std::optional<Framework> read_tensorflow(const Installation& installation) {
  // From 1.15 to 2.1 the code was in tensorflow_core.
  auto folder = installation.inventory.package_folder("tensorflow_core");
  if (!folder) folder = installation.inventory.package_folder("tensorflow");
  if (!folder) return std::nullopt;
  Framework tensorflow(installation, "tensorflow", *folder,
                       {"tensorflow", "tensorflow-gpu", "tensorflow-cpu", "tf-nightly", "tensorflow-rocm"});
  auto& package = tensorflow.package;
  const auto build_info = installation.files().text(*folder + "/python/platform/build_info.py");
  if (build_info.empty()) {
    // tensorflow-plugins and the like leave such a folder without the framework.
    if (package.version.empty()) return std::nullopt;
    package.absent_files.push_back(*folder + "/python/platform/build_info.py");
    return tensorflow;
  }
  describe_tensorflow(build_info, package);
  tensorflow.note_cudnn_floor(installation.inventory.distribution(package.distribution));
  tensorflow.require_module("python", "_pywrap_tensorflow_internal");
  // Intel's extension goes on top of the ordinary CUDA wheel, whose CUDA is then never used.
  if (add_intel_plugin(installation, tensorflow)) {
    package.backend = backend::xpu;
    package.cuda.reset();
    load_level_zero(tensorflow);
  }
  if (package.cuda) {
    for (const auto* name : {"/libtensorflow_cc.so.2", "/python/_pywrap_tensorflow_internal.so"})
      tensorflow.add_code_file(*folder + name);
    // conda keeps it in the environment's lib.
    if (const auto main = tensorflow.process.find("libtensorflow_cc.so.2"))
      tensorflow.add_code_file(tensorflow.process.loaded()[*main].choice.path);
    const auto caller = caller_among(tensorflow, {"libtensorflow_framework.so.2", "libtensorflow_framework.so.1"});
    // The list of TryDlopenCUDALibraries. If any fails, TensorFlow logs a warning and runs on the CPU.
    Strings ids{"cudart", "cublas", "cufft", "cusolver", "cusparse"};
    if (package.cuda >= Version(11)) ids.insert(ids.begin() + 2, "cublaslt");
    if (Version::parse(package.version) < Version(2, 12)) ids.emplace_back("curand");
    for (const auto& id : ids) tensorflow.require_for_gpu(cuda_soname(id, *package.cuda), caller);
    auto cudnn = python_string(build_info, "cudnn_version");
    if (!cudnn) cudnn = python_string(build_info, "cudnn_version_number");
    if (cudnn) tensorflow.require_for_gpu(formatted("libcudnn.so.{}", before(*cudnn, ".")), caller);
    add_xla_tools(installation, tensorflow,
                  Version::parse(package.version) >= Version(2, 14) ? wheel_toolkits(installation) : Strings{});
  }
  tensorflow.finish();
  return tensorflow;
}

std::optional<Framework> read_jax(const Installation& installation) {
  const auto folder = installation.inventory.installed_folder("jaxlib", "jaxlib");
  if (!folder) return std::nullopt;
  Framework jax(installation, "jax", *folder, {"jaxlib", "jax"});
  auto& package = jax.package;
  package.distribution = "jax";
  package.backend = backend::cpu;
  if (!jax.require_module(".", "_jax")) jax.require_module(".", "xla_extension");
  if (add_intel_plugin(installation, jax)) load_level_zero(jax);
  if (installation.on_import_path("jax_plugins", "xla_rocm*")) package.backend = backend::rocm;
  if (const auto plugin = find_jax_plugin(installation, *folder, package.version)) {
    const auto& [major, plugin_folder] = *plugin;
    package.backend = backend::cuda;
    package.cuda = Version(major);
    package.compiles = RuntimeCode::cubin;
    append(jax.parts, Strings{formatted("jax-cuda{}-plugin", major), formatted("jax-cuda{}-pjrt", major)});
    const auto* installed = installation.inventory.distribution(jax.parts[2]);
    if (installed != nullptr) package.built_for = installed->version;
    jax.note_cudnn_floor(installed != nullptr ? installed : installation.inventory.distribution("jaxlib"));
    auto library = *folder + "/xla_extension.so";
    if (!plugin_folder.empty()) {
      preload_jax_wheels(installation, jax, installation.files().text(plugin_folder + "/__init__.py"));
      library = plugin_folder + "/xla_cuda_plugin.so";
    }
    jax.require_for_gpu(library, 0);
    jax.add_code_file(library);
    // Its version check opens each library from this module, and falls back to the CPU if one fails.
    const auto checker =
        installation.inventory.package_folder(formatted("jax_cuda{}_plugin", major)).value_or(*folder + "/cuda") +
        "/_versions.so";
    if (installation.files().exists(checker)) jax.require_for_gpu(checker, 0);
    const auto caller = caller_among(jax, {checker, library});
    for (const auto* id : {"cudart", "cublas", "cufft", "cusolver", "cusparse"})
      jax.require_for_gpu(cuda_soname(id, Version(major, 8)), caller);
    if (major > 11) jax.require_for_gpu(cuda_soname("cupti", *package.cuda), caller);
    jax.require_for_gpu(Version::parse(package.version) >= Version::parse("0.4.29") ? "libcudnn.so.9" : "libcudnn.so.8",
                        caller);
    auto own_folders = installation.variable("CUDA_ROOT").empty()
                           ? wheel_toolkits(installation)
                           : Strings{std::string(installation.variable("CUDA_ROOT"))};
    if (!installation.variable("CUDA_HOME").empty()) own_folders.emplace_back(installation.variable("CUDA_HOME"));
    add_xla_tools(installation, jax, own_folders);
  }
  jax.finish();
  return jax;
}

}  // namespace gpuready
