#include "probes/cuda/bench.hpp"

#include "base/embedded.hpp"
#include "base/files.hpp"
#include "probes/cuda/cublas_api.hpp"
#include "probes/cuda/driver_api.hpp"

namespace gpuready {
namespace {

Contender cublas_contender(const Driver& driver, const Driver& library, Handle handle, const char* precision,
                           int math) {
  return {precision, [=](const Product& product) {
            const auto n = static_cast<int>(product.size);
            const float one = 1;
            const float zero = 0;
            library(cublas::set_math, handle, math);
            // It reads by columns, and so gives C if it is asked for B * A.
            library(cublas::sgemm, handle, 0, 0, n, n, n, &one, floats_at(product.b), n, floats_at(product.a), n, &zero,
                    floats_at(product.c), n);
            driver(cuda::module_calls.synchronize);
          }};
}

// Throws CallFailed where this copy is too new for the driver, or has no code for the GPU.
std::vector<Contender> use_cublas(const Driver& driver, const Driver& library, Capability capability,
                                  Timings& timings) {
  Handle handle = nullptr;
  library(cublas::create, &handle);
  int version = 0;
  library(cublas::version, handle, &version);
  std::vector contenders{cublas_contender(driver, library, handle, "FP32", cublas::default_math)};
  const auto memory = memory_of(driver, cuda::module_calls);
  const auto scratch = memory.allocate(3 * sizeof(float) * 256);
  contenders[0].multiply({16, scratch, scratch + 1024, scratch + 2048});
  memory.release(scratch);
  if (capability.major() >= 8 && version >= 11000) {
    contenders.push_back(cublas_contender(driver, library, handle, "TF32", cublas::tf32_math));
  } else if (capability.major() >= 7) {
    contenders.push_back(cublas_contender(driver, library, handle, "FP16", cublas::fp16_math));
  }
  // The form of the number changed in release 11.3.
  const int unit = version >= 100000 ? 10000 : 1000;
  timings.library = formatted("cuBLAS {}.{}", version / unit, version % unit / 100);
  return contenders;
}

std::vector<Contender> choose_contenders(const Driver& driver, const CudaDevice& device, const BenchOrder& order,
                                         Reporter& reporter, Timings& timings) {
  const auto candidates =
      library_candidates(order, {"libcublas.so.??"}, {"libcublas.so.13", "libcublas.so.12", "libcublas.so.11"});
  for (const auto& name : order.uses_libraries ? candidates : Strings{}) {
    reporter.step("loading " + name, std::nullopt, Party::user);
    const auto library = SharedLibrary::open(name.c_str());
    if (!library) continue;
    try {
      auto contenders = use_cublas(driver, Driver(*library, reporter).quiet(), device.capability, timings);
      timings.source = Files().real_path(library->path());
      timings.remark.clear();
      return contenders;
    } catch (const CallFailed& failure) {
      timings.remark =
          formatted("{} does not work here: {} gave {}", library->path(), failure.why.call, failure.why.code);
    }
  }
  reporter.step("loading gpuready's kernel", std::nullopt, Party::driver);
  Handle module = nullptr;
  driver(cuda::module_load, &module, static_cast<const void*>(embedded("kernels/cuda/product.ptx").data()), 0, nullptr,
         nullptr);
  return {own_kernel(driver, cuda::module_calls, module)};
}

}  // namespace

void time_cuda(const Driver& driver, const CudaDevice& device, const BenchOrder& order, Reporter& reporter) {
  Timings timings;
  int handle = 0;
  Handle context = nullptr;
  driver(cuda::device_get, &handle, device.index);
  driver(cuda::context_retain, &context, handle);
  driver(cuda::context_set_current, context);
  const auto contenders = choose_contenders(driver.quiet(), device, order, reporter, timings);
  std::size_t free = device.memory_bytes;
  std::size_t total = 0;
  driver.attempt(cuda::memory_info, &free, &total);
  timings.free_bytes = free;
  const auto memory = memory_of(driver.quiet(), cuda::module_calls);
  time_products("device", timings, &memory, contenders, order, reporter);
}

}  // namespace gpuready
