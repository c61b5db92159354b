#include "probes/cuda/matmul.hpp"

#include "base/embedded.hpp"
#include "collect/matmul.hpp"

namespace gpuready::cuda {
namespace {

constexpr unsigned threads_per_block = 256;
// The scheduler deals blocks out in turn, so two each nearly always reach every multiprocessor. If not, more do.
constexpr std::array blocks_per_multiprocessor{2U, 8U, 32U};

// A cubin skips the JIT and needs no JIT library. The PTX serves every other GPU, and any driver that refuses the
// cubin.
Handle load_kernels(const Driver& driver, Capability capability, Trial& trial) {
  Handle module = nullptr;
  trial.kernel = formatted("sm_{}0", capability.major());
  const auto cubin = embedded(formatted("probes/cuda/kernel/{}.cubin", trial.kernel));
  if (!cubin.empty() &&
      !driver.attempt(module_load, &module, static_cast<const void*>(cubin.data()), 0, nullptr, nullptr)) {
    return module;
  }
  trial.kernel = "compute_30";
  const void* ptx = embedded("probes/cuda/kernel/compute_30.ptx").data();
  driver(module_load, &module, ptx, 0, nullptr, nullptr);
  return module;
}

template <class Real>
void run_blocks(const Driver& driver, Handle function, const MatmulProblem<Real>& problem, unsigned blocks,
                MatmulMarker<Real>& marker) {
  std::vector<Real> products(blocks * matmul_values);
  std::vector<std::uint32_t> units(blocks);
  const auto input_bytes = std::span(problem.a).size_bytes();
  const auto product_bytes = std::span(products).size_bytes();
  const auto unit_bytes = std::span(units).size_bytes();
  // If a call fails, releasing the context frees this.
  DevicePointer a = 0;
  driver(allocate, &a, (2 * input_bytes) + product_bytes + unit_bytes);
  DevicePointer b = a + input_bytes;
  DevicePointer device_products = b + input_bytes;
  DevicePointer device_units = device_products + product_bytes;
  driver(copy_to_device, a, problem.a.data(), input_bytes);
  driver(copy_to_device, b, problem.b.data(), input_bytes);
  driver(fill_words, device_products, poison, (product_bytes + unit_bytes) / sizeof poison);
  std::array<void*, 4> arguments{&a, &b, &device_products, &device_units};
  driver(launch_kernel, function, blocks, 1, 1, threads_per_block, 1, 1, 0, nullptr, arguments.data(), nullptr);
  driver(context_synchronize);
  driver(copy_to_host, products.data(), device_products, product_bytes);
  driver(copy_to_host, units.data(), device_units, unit_bytes);
  driver(free_memory, a);
  marker.mark(products, units);
}

template <class Real>
void run_precision(const Driver& driver, Handle module, const char* kernel, Trial& trial) {
  Handle function = nullptr;
  driver(module_get_function, &function, module, kernel);
  const MatmulProblem<Real> problem(trial.seed);
  MatmulMarker marker(problem);
  for (const auto blocks : blocks_per_multiprocessor) {
    run_blocks(driver, function, problem, blocks * static_cast<unsigned>(std::clamp(trial.units, 1, 1024)), marker);
    if (marker.result().units_used >= trial.units || marker.result().wrong_values > 0) break;
  }
  trial.results.push_back(marker.result());
}

}  // namespace

void run_matmul(const Driver& driver, const CudaDevice& device, std::uint64_t seed,
                const std::function<void(const Trial&)>& on_result) {
  Trial trial{.device = device.index, .units = device.multiprocessors, .seed = seed};
  int handle = 0;
  Handle context = nullptr;
  try {
    driver(device_get, &handle, device.index);
    driver(context_retain, &context, handle);
    driver(context_set_current, context);
    Handle module = load_kernels(driver, device.capability, trial);
    run_precision<float>(driver, module, "matmul_fp32", trial);
    run_precision<double>(driver, module, "matmul_fp64", trial);
  } catch (const CallFailed& failure) {
    trial.error = failure.why;
  }
  on_result(trial);
  // In exclusive mode the job cannot have the GPU until this is done.
  if (context != nullptr) driver.attempt(context_release, handle);
  driver.end_steps();
}

}  // namespace gpuready::cuda
