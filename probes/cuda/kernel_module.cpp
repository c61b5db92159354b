#include "probes/cuda/kernel_module.hpp"

#include "base/paths.hpp"
#include "collect/vendor_calls.hpp"

namespace gpuready::cuda {
namespace {

Observed<Version> module_version(Files& files, const Request& request) {
  if (const auto version = Version::parse(files.text(request.system_path("/sys/module/nvidia/version"))))
    return *version;
  const auto path = request.system_path("/proc/driver/nvidia/version");
  const auto banner = files.read(path);
  if (!banner) {
    const auto& error = banner.error();
    return Missing{.reason = error.is_absent() ? Absence::absent : Absence::denied, .call = path, .code = error.number};
  }
  // The open and the closed module word this line differently.
  for (const auto word : words(before(*banner, "\n"))) {
    if (const auto version = Version::parse(word); version && version->has_minor()) return *version;
  }
  return Missing{.reason = Absence::failed, .call = path, .detail = "it names no version"};
}

}  // namespace

CudaFacts read_kernel_module(Files& files, const Request& request) {
  CudaFacts facts{.kernel_module = module_version(files, request)};
  for (const auto& folder : files.glob(request.system_path("/proc/driver/nvidia/gpus"), "*")) {
    const auto information = files.text(path_in(folder, "information"));
    facts.kernel_gpus.push_back({.address = PciAddress::parse(name_of(folder)).value_or(PciAddress{}),
                                 .model = std::string(keyed_value(information, "Model", ':').value_or("")),
                                 .uuid = std::string(keyed_value(information, "GPU UUID", ':').value_or(""))});
    // The module may not know it before the GPU is first opened.
    if (auto& uuid = facts.kernel_gpus.back().uuid; uuid.contains('?')) uuid.clear();
  }
  for (const auto& path : files.glob(request.system_path("/dev"), "nvidia[0-9]*")) {
    facts.gpu_files.push_back(device_file(request, path.substr(request.root.size())));
  }
  facts.has_uvm_file = files.exists(request.system_path("/dev/nvidia-uvm"));
  return facts;
}

}  // namespace gpuready::cuda
