#include "facts/software.hpp"

#include "base/lists.hpp"

namespace gpuready {

bool Package::runs_on(std::string_view wanted) const {
  const auto holds = [&](const CodeFile& file) {
    const auto& code = file.code;
    return wanted == backend::cuda   ? !code.groups.empty()
           : wanted == backend::rocm ? !code.bundles.empty()
                                     : wanted == backend::xpu && !code.sycl_architectures.empty();
  };
  return backend == wanted || contains(plugins, wanted, &Plugin::backend) || std::ranges::any_of(files, holds);
}

bool Package::uses_accelerator() const {
  return std::ranges::any_of(std::array{backend::cuda, backend::rocm, backend::xpu, backend::hpu},
                             [&](const char* one) { return runs_on(one); });
}

void Package::infer_backend(bool calls_cuda) {
  backend = backend::cpu;
  for (const auto* candidate : {backend::xpu, backend::rocm, backend::cuda}) {
    if (runs_on(candidate)) backend = candidate;
  }
  if (backend == backend::cpu && (calls_cuda || !files.empty())) backend = backend::cuda;
}

}  // namespace gpuready
