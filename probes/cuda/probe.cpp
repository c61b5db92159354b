#include "probes/cuda/probe.hpp"

#include <cstdlib>
#include <thread>

#include "base/embedded.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "collect/grants.hpp"
#include "collect/toolkit.hpp"
#include "probes/cuda/bench.hpp"
#include "probes/cuda/driver_api.hpp"
#include "probes/cuda/grant.hpp"
#include "probes/cuda/health.hpp"
#include "probes/cuda/kernel_module.hpp"

namespace gpuready {
namespace {

constexpr int most_devices = 256;
constexpr int first_with_tensor_cores = 7;

std::optional<CudaToolkit> find_toolkit(Files& files, const Variables& variables) {
  Strings folders;
  if (const auto nvcc = files.find_program("nvcc", variables["PATH"])) {
    folders.push_back(parent_of(parent_of(files.real_path(*nvcc))));
  }
  for (const auto* name : {"CUDA_HOME", "CUDA_PATH"}) {
    if (!variables[name].empty()) folders.emplace_back(variables[name]);
  }
  for (const auto& folder : folders) {
    if (const auto version = toolkit_version(files, folder)) return CudaToolkit{.folder = folder, .version = version};
  }
  return std::nullopt;
}

// As `nvidia-smi -L` writes it.
std::string uuid_text(const cuda::Uuid& uuid, bool is_instance) {
  std::string text = is_instance ? "MIG" : "GPU";
  for (std::size_t index = 0; index < uuid.size(); ++index) {
    text +=
        formatted("{}{:02x}", index == 0 || (index >= 4 && index <= 10 && index % 2 == 0) ? "-" : "", uuid.at(index));
  }
  return text;
}

CudaDevice describe_device(const Driver& driver, int index) {
  int handle = 0;
  driver(cuda::device_get, &handle, index);
  const auto attribute = [&](int which) {
    int value = 0;
    driver(cuda::device_get_attribute, &value, which, handle);
    return value;
  };
  std::array<char, 256> text{};
  driver(cuda::device_get_name, text.data(), text.size() - 1, handle);
  std::size_t memory_bytes = 0;
  driver(cuda::device_total_memory, &memory_bytes, handle);
  CudaDevice device{
      .index = index,
      .name = text.data(),
      .capability = {(attribute(cuda::attribute_capability_major) * 10) + attribute(cuda::attribute_capability_minor)},
      .memory_bytes = memory_bytes,
      .multiprocessors = attribute(cuda::attribute_multiprocessors)};
  // The verdict does not rest on these, so a driver may lack them.
  driver.attempt(cuda::device_get_attribute, &device.compute_mode, cuda::attribute_compute_mode, handle);
  if (cuda::Uuid uuid{}; !driver.attempt(cuda::device_get_uuid, &uuid, handle))
    device.uuid = uuid_text(uuid, device.name.contains("MIG"));
  if (!driver.attempt(cuda::device_get_pci_bus_id, text.data(), text.size() - 1, handle)) {
    device.address = PciAddress::parse(text.data());
  }
  return device;
}

Observed<std::vector<CudaDevice>> start_driver(const Driver& driver) {
  try {
    driver(cuda::init, 0);
    int count = 0;
    driver(cuda::device_get_count, &count);
    std::vector<CudaDevice> devices;
    for (int index = 0; index < std::min(count, most_devices); ++index)
      devices.push_back(describe_device(driver, index));
    return devices;
  } catch (const CallFailed& failure) {
    return failure.why;
  }
}

// A cubin skips the JIT and needs no JIT library. The PTX serves every other GPU, and any driver that refuses the
// cubin.
Handle load_kernels(const Driver& driver, Capability capability, Trial& trial) {
  Handle module = nullptr;
  trial.kernel = formatted("sm_{}0", capability.major());
  const auto cubin = embedded(formatted("kernels/cuda/{}.cubin", trial.kernel));
  if (!cubin.empty() &&
      !driver.attempt(cuda::module_load, &module, static_cast<const void*>(cubin.data()), 0, nullptr, nullptr))
    return module;
  trial.kernel = capability.major() >= first_with_tensor_cores ? "compute_70" : "compute_30";
  driver(cuda::module_load, &module, static_cast<const void*>(embedded("kernels/cuda/" + trial.kernel + ".ptx").data()),
         0, nullptr, nullptr);
  return module;
}

// In exclusive mode the holder may be a process that is just ending, or another gpuready that is about to let go.
void retain_context(const Driver& driver, const CudaDevice& device, int handle, Handle& context, bool is_held) {
  constexpr int most_tries = 20;
  for (int tried = 1; device.is_exclusive() && !is_held && tried < most_tries; ++tried) {
    if (!driver.attempt(cuda::context_retain, &context, handle)) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  driver(cuda::context_retain, &context, handle);
}

void prove_devices(const Driver& shared, const std::vector<CudaDevice>& devices, const std::vector<int>& withheld,
                   HealthReader& health, Reporter& reporter) {
  std::vector<std::optional<int>> retained(devices.size());
  const auto run = [&](Trial& trial, std::size_t index) {
    const auto driver = shared.for_device(trial.device);
    const bool is_held = health.read_at_rest(devices[index]);
    health.publish();
    int handle = 0;
    Handle context = nullptr;
    driver(cuda::device_get, &handle, trial.device);
    retain_context(driver, devices[index], handle, context, is_held);
    retained[index] = handle;
    driver(cuda::context_set_current, context);
    Handle module = load_kernels(driver, devices[index].capability, trial);
    run_module(driver, cuda::module_calls, module, static_cast<unsigned>(trial.units), trial,
               devices[index].capability.major() >= first_with_tensor_cores);
  };
  // In exclusive mode the job cannot have the GPU until this is done.
  const auto release = [&](std::size_t index) {
    if (retained[index]) health.read_awake(devices[index]);
    health.publish();
    if (retained[index]) shared.for_device(devices[index].index).attempt(cuda::context_release, *retained[index]);
  };
  const auto trial_for = [](const CudaDevice& device) {
    return Trial{.device = device.index, .units = device.multiprocessors};
  };
  run_trials("cuda", mapped(devices, trial_for), withheld, reporter, run, release);
}

std::string find_other_libcuda(Files& files, const VendorLibrary& loaded, const Variables& variables) {
  // The node's own copy hides nothing better.
  if (loaded.real_path.starts_with("/usr/lib")) return "";
  auto folders = words(variables["LD_LIBRARY_PATH"], ":");
  append(folders, words("/usr/lib64 /usr/lib/x86_64-linux-gnu /usr/lib/aarch64-linux-gnu"));
  for (const auto folder : folders) {
    auto path = path_in(folder, "libcuda.so.1");
    if (files.exists(path) && files.real_path(path) != loaded.real_path && !path.contains("compat") &&
        !path.contains("stubs"))
      return path;
  }
  return "";
}

}  // namespace

void collect_cuda(const Request& request, Reporter& reporter) {
  // The JIT would otherwise write to ~/.nv.
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  if (request.bench) {
    // It would turn the FP32 row into TF32, or the TF32 row into FP32.
    unsetenv("NVIDIA_TF32_OVERRIDE");
    return reporting_failure(reporter, [&] {
      const Driver driver(SharedLibrary::open("libcuda.so.1").value(), reporter);
      driver(cuda::init, 0);
      time_cuda(driver, describe_device(driver, request.bench->device), *request.bench, reporter);
    });
  }
  Files files;

  reporter.step("reading /proc/driver/nvidia");
  auto facts = cuda::read_kernel_module(files, request);
  reporter.publish_own(facts);
  reporter.step("reading the toolkit's version");
  facts.toolkit = find_toolkit(files, request.variables);
  reporter.publish_own(facts);
  const auto library = open_vendor_library(std::array{"libcuda.so.1"}, reporter, facts.library);
  // Only a driver's own file is named for its release.
  if (facts.library && facts.library->release < Version(100)) facts.library.value->release.reset();
  reporter.publish_own(facts);
  if (!library) return;

  const Driver driver(*library, reporter);
  int number = 0;
  const auto error = driver.attempt(cuda::driver_get_version, &number);
  facts.driver_cuda = error ? Observed<Version>(*error) : Version::from_cuda_number(number);
  reporter.publish_own(facts);

  const bool is_unconfined = request.may_compute() && is_cuda_unconfined(*library, facts, request, reporter);
  std::optional<HealthReader> health;
  side_by_side({[&] {
                  facts.devices = start_driver(driver);
                  reporter.end_steps();
                  reporter.publish_own(facts);
                },
                [&] {
                  if (request.may_compute()) health.emplace(reporter);
                }});
  if (!facts.devices) {
    reporter.step("the search for another libcuda");
    facts.hidden_library = find_other_libcuda(files, *facts.library, request.variables);
    reporter.publish_own(facts);
  }
  if (!health) return;
  if (facts.devices && !facts.devices->empty()) {
    const auto withheld =
        withhold_devices("cuda", cuda_reach(facts, request.variables, is_unconfined), request, reporter);
    return prove_devices(driver, *facts.devices, withheld, *health, reporter);
  }
  health->read_all();
  health->publish();
}

}  // namespace gpuready
