// Packages that give a framework another vendor's devices: Intel's extensions, and Gaudi's bridge.
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "probes/software/frameworks/framework.hpp"

namespace gpuready {
namespace {

void add_bridge(const Installation& installation, Framework& torch) {
  const auto folder = installation.inventory.package_folder("habana_frameworks");
  if (!folder || !installation.files().is_folder(*folder + "/torch")) return;
  const auto* installed = installation.inventory.distribution("habana-torch-plugin");
  torch.package.plugins.push_back({.name = "habana_frameworks",
                                   .backend = backend::hpu,
                                   .version = installed != nullptr ? installed->version : "",
                                   .built_for = installation.files().text(*folder + "/torch/required_version.txt")});
  // They need the Synapse libraries, which only Gaudi nodes have. The matmul proves them there.
  append(torch.parts, Strings{"habana-torch-plugin", "habana-torch-dataloader", "habana-frameworks", "habana-pyhlml"});
}

void add_ipex(const Installation& installation, Framework& torch) {
  const auto* installed = installation.inventory.distribution("intel-extension-for-pytorch");
  if (installed == nullptr) return;
  // PyPI's build is for the CPU.
  const bool has_gpu =
      installed->version.contains("xpu") ||
      contains(installed->natives, "libintel-ext-pt-gpu.so", [](const NativeFile& file) { return name_of(file.path); });
  torch.package.plugins.push_back(
      {.name = "intel_extension_for_pytorch",
       .backend = has_gpu ? backend::xpu : backend::cpu,
       .version = installed->version,
       .built_for = installed->version,
       // It needs Intel's build of torch, or from 2.5 the XPU one.
       .needs_build = has_gpu && torch.package.backend == backend::cuda ? "for Intel GPUs" : ""});
}

}  // namespace

void add_torch_plugins(const Installation& installation, Framework& torch) {
  add_bridge(installation, torch);
  add_ipex(installation, torch);
}

bool add_intel_plugin(const Installation& installation, Framework& framework) {
  const bool is_jax = framework.package.name == "jax";
  const auto* installed =
      installation.inventory.distribution(is_jax ? "intel-extension-for-openxla" : "intel-extension-for-tensorflow");
  const auto* libraries =
      is_jax ? installed : installation.inventory.distribution("intel-extension-for-tensorflow-lib");
  if (installed == nullptr) return false;
  const auto is_gpu_library = [](const NativeFile& file) {
    return name_of(file.path).contains("gpu") || name_of(file.path).contains("xpu");
  };
  const bool has_gpu = is_jax || (libraries != nullptr && std::ranges::any_of(libraries->natives, is_gpu_library));
  std::string built_for = is_jax ? "" : installed->version;
  for (const auto& requirement :
       is_jax ? installation.inventory.requirements(*installed) : std::vector<Requirement>{}) {
    if (requirement.name == "jaxlib" && requirement.specifiers.starts_with("=="))
      built_for = requirement.specifiers.substr(2);
  }
  framework.package.plugins.push_back({.name = installed->name,
                                       .backend = has_gpu ? backend::xpu : backend::cpu,
                                       .version = installed->version,
                                       .built_for = built_for});
  return has_gpu;
}

void load_level_zero(Framework& framework) {
  // The node's own libraries get whichever libstdc++ Python already has, and conda's may be too old for them.
  for (const auto* name : {"libze_loader.so.1", "libze_intel_gpu.so.1"}) {
    const auto found = framework.process.locate(name);
    if (found.reason != LoadReason::not_found) framework.require_for_gpu(found.path, 0);
  }
}

}  // namespace gpuready
