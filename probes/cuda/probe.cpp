#include "probes/cuda/probe.hpp"

#include <cstdlib>

#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "collect/matmul.hpp"
#include "collect/toolkit.hpp"
#include "facts/allocation.hpp"
#include "probes/cuda/kernel_module.hpp"
#include "probes/cuda/matmul.hpp"

namespace gpuready {
namespace {

using cuda::Driver;

constexpr int most_devices = 256;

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

std::string uuid_text(const cuda::Uuid& uuid) {
  std::string text = "GPU";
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
  if (cuda::Uuid uuid{}; !driver.attempt(cuda::device_get_uuid, &uuid, handle)) device.uuid = uuid_text(uuid);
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

// Side by side, since making a context is nearly all of the time.
void run_trials(const Driver& driver, const std::vector<CudaDevice>& devices, Reporter& reporter) {
  std::mutex mutex;
  std::vector<Trial> trials;
  const auto record = [&](const Trial& trial) {
    const std::scoped_lock lock(mutex);
    trials.insert(std::ranges::upper_bound(trials, trial.device, {}, &Trial::device), trial);
    reporter.publish({.trials = {{"cuda", trials}}});
  };
  const auto seed = fresh_seed();
  const auto run = [&](std::size_t index) {
    cuda::run_matmul(driver.for_device(devices[index].index), devices[index], seed + index, record);
  };
  in_parallel(devices.size(), run, devices.size());
}

}  // namespace

void collect_cuda(const Request& request, Reporter& reporter) {
  Files files;
  Snapshot snapshot;
  reporter.step("reading /proc/driver/nvidia");
  auto& facts = snapshot.node.cuda.emplace(cuda::read_kernel_module(files, request));
  reporter.publish(snapshot);
  reporter.step("reading the toolkit's version");
  snapshot.context.toolkit = find_toolkit(files, request.variables);
  reporter.publish(snapshot);

  // The JIT would otherwise write to ~/.nv.
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  reporter.step("dlopen(libcuda.so.1)");
  const auto library = SharedLibrary::open("libcuda.so.1");
  if (!library) {
    const bool absent = library.error().starts_with("libcuda.so.1: cannot open shared object file");
    facts.library =
        Missing{.reason = absent ? Absence::absent : Absence::failed, .call = "dlopen", .detail = library.error()};
    return reporter.publish(snapshot);
  }
  const auto real_path = files.real_path(library->path());
  const auto release = Version::parse(after(name_of(real_path), ".so."));
  facts.library = CudaLibrary{.path = library->path(),
                              .real_path = real_path,
                              .release = release && release->major() > 100 ? release : std::nullopt};
  reporter.publish(snapshot);

  const Driver driver(*library, reporter);
  int number = 0;
  const auto error = driver.attempt(cuda::driver_get_version, &number);
  facts.driver_cuda = error ? Observed<Version>(*error) : Version::from_cuda_number(number);
  reporter.publish(snapshot);

  facts.devices = start_driver(driver);
  reporter.publish(snapshot);
  driver.end_steps();
  if (facts.devices && !in_job_without_gpus(request.variables)) run_trials(driver, *facts.devices, reporter);
}

}  // namespace gpuready
