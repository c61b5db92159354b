#include "facts/software.hpp"

#include "base/lists.hpp"

namespace gpuready {

bool Package::runs_on(Backend wanted) const {
  const auto holds = [&](const CodeFile& file) {
    const auto& code = file.code;
    return wanted == Backend::cuda   ? !code.groups.empty()
           : wanted == Backend::rocm ? !code.bundles.empty()
                                     : wanted == Backend::xpu && !code.sycl_targets.empty();
  };
  return backend == wanted || contains(plugins, wanted, &Plugin::backend) || std::ranges::any_of(files, holds);
}

bool Package::uses_accelerator() const {
  return std::ranges::any_of(std::array{Backend::cuda, Backend::rocm, Backend::xpu, Backend::hpu},
                             [&](Backend one) { return runs_on(one); });
}

void Package::infer_backend(bool calls_cuda) {
  backend = Backend::cpu;
  for (const auto candidate : {Backend::xpu, Backend::rocm, Backend::cuda}) {
    if (runs_on(candidate)) backend = candidate;
  }
  if (backend == Backend::cpu && (calls_cuda || !files.empty())) backend = Backend::cuda;
}

void add_software(std::optional<SoftwareFacts>& all, const std::optional<SoftwareFacts>& more) {
  if (!all || !more) {
    if (more) all = more;
    return;
  }
  append(all->targets, more->targets);
  append(all->damaged_files, more->damaged_files);
  append(all->unreadable, more->unreadable);
  append(all->bad_inputs, more->bad_inputs);
  const auto path_of = [](const DriverOverride& one) { return one.file.path; };
  for (const auto& found : more->driver_overrides) {
    if (!contains(all->driver_overrides, path_of(found), path_of)) all->driver_overrides.push_back(found);
  }
}

}  // namespace gpuready
