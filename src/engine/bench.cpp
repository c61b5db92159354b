#include "engine/bench.hpp"

#include "base/paths.hpp"
#include "engine/gather.hpp"
#include "model/plugins.hpp"
#include "model/scheduler.hpp"
#include "probes/host/probe.hpp"

namespace gpuready {
namespace {

constexpr int threads_on_a_login_node = 4;

// Where wheels and conda put a BLAS. The environment's come first, since its code would use them.
Strings library_folders(const Case& seen) {
  auto in_wheels = words("numpy.libs scipy.libs");
  for (const auto& vendor : vendors()) append(in_wheels, words(vendor.blas_folders));
  Strings folders;
  for (const auto* software : seen.software()) {
    if (!software->environment) continue;
    for (const auto& packages : software->environment->import_path)
      append(folders, mapped(in_wheels, [&](std::string_view folder) { return path_in(packages, folder); }));
    folders.push_back(path_in(software->environment->prefix, "lib"));
  }
  for (const auto& vendor : vendors()) append(folders, vendor.view(seen).library_folders);
  return folders;
}

int threads_for(const Case& seen, const Request& request, bool has_device) {
  const int cores = seen.node.limits->cores;
  const int granted = seen.job.cores_per_task > 0 ? seen.job.cores_per_task : seen.job.cores_on_node;
  // Not every site binds a job to the cores that it was given.
  if (seen.job.exists()) return granted > 0 ? std::min(granted, cores) : cores;
  const auto is_here = [&](const Scheduler& one) { return one.probe != nullptr && is_needed(one.probe(), request); };
  return has_device && std::ranges::none_of(schedulers(), is_here) ? cores : std::min(cores, threads_on_a_login_node);
}

std::uint64_t host_bytes(const Case& seen) {
  const auto& limits = *seen.node.limits;
  // A BLAS and its threads take address space too.
  return std::min({limits.memory_bytes, limits.available_bytes.value_or(UINT64_MAX),
                   limits.address_space_bytes.value_or(UINT64_MAX) / 2,
                   seen.job.memory_bytes > 0 ? seen.job.memory_bytes : UINT64_MAX});
}

std::optional<Device> choose_contestant(const Case& seen) {
  for (const auto& device : visible_devices(seen)) {
    const auto* trial = vendor_named(device.vendor).python_probe == nullptr ? trial_on(seen.node, device) : nullptr;
    if (trial != nullptr && !trial->error &&
        std::ranges::all_of(trial->results, [](const auto& result) { return result.wrong_values == 0; }))
      return device;
  }
  return std::nullopt;
}

std::unexpected<std::string> too_large(int size, std::uint64_t bytes, const std::string& place) {
  return std::unexpected(formatted("n = {} needs {}, and {} has {} free; the largest that fits is {}", size,
                                   size_text(std::uint64_t{12} * size * size), place, size_text(bytes),
                                   largest_size(bytes)));
}

}  // namespace

std::expected<Race, std::string> hold_race(Order order, BenchOrder bench, Case& seen) {
  if (!seen.node.limits) return std::unexpected("this machine's cores and memory could not be read");
  const auto device = choose_contestant(seen);
  std::ranges::sort(bench.sizes);
  bench.sizes.erase(std::ranges::unique(bench.sizes).begin(), bench.sizes.end());
  bench.library_folders = library_folders(seen);
  bench.device = device ? device->index : 0;
  if (bench.threads == 0) bench.threads = threads_for(seen, order.request, device.has_value());
  const int largest = bench.sizes.back();
  if (const auto bytes = host_bytes(seen); largest > largest_size(bytes))
    return too_large(largest, bytes, seen.job.exists() ? "this job" : "this machine");

  order.request.bench = bench;
  const auto deadline = order.deadline(std::chrono::hours(1));
  if (device) {
    gather(order, {vendor_named(device->vendor).probe()}, deadline, seen);
    if (const auto race = race_of(seen, device, {}); race.largest_fitting && largest > race.largest_fitting)
      return too_large(largest, *race.on_device->free_bytes, device->label());
  }
  gather(order, {{"cpu", collect_cpu_timings}}, deadline, seen);
  return race_of(seen, device, bench.sizes);
}

}  // namespace gpuready
