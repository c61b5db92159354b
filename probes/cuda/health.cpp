#include "probes/cuda/health.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "probes/cuda/nvml_api.hpp"

namespace gpuready {
namespace {

// A process that cannot be seen is another user's, or outside this container.
GpuProcess describe(const nvml::ProcessInfo& process) {
  struct stat status{};
  return {
      .id = process.id,
      .memory_bytes = process.memory_bytes == ~std::uint64_t{0} ? std::nullopt : std::optional(process.memory_bytes),
      .is_own = stat(formatted("/proc/{}", process.id).c_str(), &status) == 0 && status.st_uid == geteuid()};
}

bool succeeded(const std::optional<Missing>& error, GpuHealth& health) {
  if (error && (error->code == nvml::gpu_is_lost || error->code == nvml::reset_required)) health.error = error->code;
  return !error;
}

void read_state(const Driver& nvml, Handle gpu, GpuHealth& health) {
  const auto got = [&](auto call, auto... arguments) {
    return succeeded(nvml.attempt(call, gpu, arguments...), health);
  };
  if (std::uint64_t count = 0; got(nvml::ecc_errors, nvml::uncorrected_errors, nvml::volatile_count, &count))
    health.uncorrected_errors = count;
  unsigned ignored = 0;
  unsigned pending = 0;
  unsigned failed = 0;
  if (got(nvml::remapped_rows, &ignored, &ignored, &pending, &failed)) {
    health.remap_pending = pending != 0;
    health.remap_failed = failed != 0;
  }
  if (int retiring = 0; got(nvml::retirement_pending, &retiring)) health.retirement_pending = retiring != 0;
  if (nvml::FieldValue action{.field = nvml::recovery_action_field};
      got(nvml::field_values, 1, &action) && action.status == 0)
    health.recovery_action = action.value;
  if (unsigned mode = 0; got(nvml::mig_mode, &mode, &ignored)) health.has_mig = mode != 0;
  if (nvml::FabricInfo fabric; got(nvml::fabric, &fabric)) {
    health.fabric_state = fabric.state;
    if (fabric.state == nvml::fabric_completed && fabric.status != 0 && fabric.status != nvml::not_supported)
      health.fabric_error = fabric.status;
  }
  std::vector<nvml::ProcessInfo> processes(256);
  if (auto count = static_cast<unsigned>(processes.size()); got(nvml::processes, &count, processes.data())) {
    processes.resize(std::min<std::size_t>(count, processes.size()));
    health.processes = mapped(processes, describe);
  }
}

}  // namespace

HealthReader::HealthReader(Reporter& reporter) : reporter_(&reporter) {
  const auto library = SharedLibrary::open("libnvidia-ml.so.1");
  error_ = Missing{.reason = Absence::absent, .call = "dlopen"};
  if (!library) return;
  // Its steps are kept apart from those of cuInit, which runs beside it.
  const Driver nvml(*library, reporter, Step::beside);
  error_ = nvml.attempt(nvml::init);
  reporter.end_steps(Step::beside);
  if (!error_) nvml_ = nvml.as_monitor();
}

bool HealthReader::read_at_rest(const CudaDevice& device) {
  if (!nvml_) return false;
  const auto nvml = nvml_->for_device(device.index);
  GpuHealth health{.device = device.index};
  Handle gpu = nullptr;
  // The search by UUID may open other GPUs, and fails if any of them is lost. A MIG instance has its GPU's address.
  const bool is_found =
      (device.address && succeeded(nvml.attempt(nvml::by_address, device.address->text().c_str(), &gpu), health)) ||
      (!health.error && succeeded(nvml.attempt(nvml::by_uuid, device.uuid.c_str(), &gpu), health));
  if (is_found) read_state(nvml, gpu, health);
  const std::scoped_lock lock(mutex_);
  if (is_found || health.error) gpus_[device.index] = {gpu, health};
  return std::ranges::any_of(health.processes.value_or(std::vector<GpuProcess>{}), [](const GpuProcess& process) {
    return Files().text(formatted("/proc/{}/comm", process.id)) != "gpuready";
  });
}

void HealthReader::read_awake(const CudaDevice& device) {
  std::unique_lock lock(mutex_);
  if (!gpus_.contains(device.index) || gpus_[device.index].second.error) return;
  auto [gpu, health] = gpus_[device.index];
  lock.unlock();
  const auto nvml = nvml_->for_device(device.index);
  // A slowdown also shows for a moment when the clocks change.
  for (int reading = 0; reading < 3; ++reading) {
    std::uint64_t reasons = 0;
    if (!succeeded(nvml.attempt(nvml::clock_reasons, gpu, &reasons), health)) break;
    health.clock_reasons = health.clock_reasons.value_or(reasons) & reasons;
    if ((*health.clock_reasons & nvml::slowdowns) == 0) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  if (unsigned width = 0; !nvml.attempt(nvml::link_width, gpu, &width)) health.link_width = width;
  if (unsigned width = 0; !nvml.attempt(nvml::widest_link, gpu, &width)) health.widest_link = width;
  lock.lock();
  gpus_[device.index].second = std::move(health);
}

void HealthReader::read_all() {
  unsigned count = 0;
  if (!nvml_ || nvml_->attempt(nvml::device_count, &count)) return;
  for (unsigned index = 0; index < std::min(count, 64U); ++index) {
    auto& [gpu, health] = gpus_[static_cast<int>(index)];
    const auto error = nvml_->attempt(nvml::by_index, index, &gpu);
    if (succeeded(error, health)) read_state(*nvml_, gpu, health);
    // That is what most drivers say of a GPU that has fallen off the bus.
    if (error && error->code == nvml::unknown_error) health.error = error->code;
  }
  reporter_->end_steps(Step::beside);
}

void HealthReader::publish() {
  const std::scoped_lock lock(mutex_);
  using Seen = Observed<std::vector<GpuHealth>>;
  reporter_->publish_own(
      HealthFacts{error_ ? Seen(*error_) : Seen(mapped(gpus_, [](const auto& gpu) { return gpu.second.second; }))});
}

}  // namespace gpuready
