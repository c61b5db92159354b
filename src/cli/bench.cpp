#include "base/lists.hpp"
#include "base/paths.hpp"
#include "cli/commands.hpp"
#include "cli/probes.hpp"
#include "facts/allocation.hpp"
#include "probes/host/probe.hpp"
#include "probes/slurm/probe.hpp"
#include "render/json.hpp"

namespace gpuready {
namespace {

constexpr int threads_on_a_login_node = 4;

// Where wheels and conda put a BLAS. The environment's come first, since its code would use them.
Strings library_folders(const Snapshot& snapshot) {
  Strings folders;
  for (const auto& software : snapshot.software.value_or(SoftwareFacts{}).targets) {
    if (!software.environment) continue;
    for (const auto& site : software.environment->import_path) {
      for (const auto* folder : {"numpy.libs", "scipy.libs", "nvidia/cublas/lib", "nvidia/cu13/lib", "torch/lib"})
        folders.push_back(path_in(site, folder));
    }
    folders.push_back(path_in(software.environment->prefix, "lib"));
  }
  if (snapshot.context.toolkit) folders.push_back(path_in(snapshot.context.toolkit->folder, "lib64"));
  return folders;
}

int threads_for(const Snapshot& snapshot, const Request& request, bool has_device) {
  const int cores = snapshot.context.limits->cores;
  // Not every site binds a job to the cores that it was given.
  if (in_job(request.variables)) {
    const auto granted =
        variable(request.variables.has("SLURM_CPUS_PER_TASK") ? "SLURM_CPUS_PER_TASK" : "SLURM_CPUS_ON_NODE");
    return std::clamp(parse_number(granted).value_or(cores), 1, cores);
  }
  return has_device && !has_slurm(request) ? cores : std::min(cores, threads_on_a_login_node);
}

std::uint64_t host_bytes(const Snapshot& snapshot, int threads) {
  const auto megabytes = [](const char* name) {
    return parse_number<std::uint32_t>(variable(name)).value_or(0) * (std::uint64_t{1} << 20U);
  };
  auto bytes =
      std::min(snapshot.context.limits->memory_bytes, snapshot.context.limits->available_bytes.value_or(UINT64_MAX));
  for (const auto granted :
       {megabytes("SLURM_MEM_PER_NODE"),
        megabytes("SLURM_MEM_PER_CPU") * parse_number(variable("SLURM_CPUS_ON_NODE")).value_or(threads)}) {
    if (granted > 0) bytes = std::min(bytes, granted);
  }
  // A BLAS and its threads take address space too.
  return std::min(bytes, snapshot.context.limits->address_space_bytes.value_or(UINT64_MAX) / 2);
}

// The first that has passed the matmul.
std::optional<Device> choose_contestant(const Snapshot& snapshot) {
  for (const auto& device : visible_devices(snapshot)) {
    const auto trials = snapshot.trials.find(std::string(names_of(device.vendor).probe));
    const auto* trial = trials == snapshot.trials.end() || device.vendor == Vendor::habana
                            ? nullptr
                            : find_by(trials->second, device.index, &Trial::device);
    if (trial != nullptr && !trial->error &&
        std::ranges::all_of(trial->results, [](const auto& result) { return result.wrong_values == 0; }))
      return device;
  }
  return std::nullopt;
}

ExitCode refuse_size(int size, std::uint64_t bytes, const std::string& place) {
  return refuse(formatted("n = {} needs {}, and {} has {} free; the largest that fits is {}", size,
                          size_text(std::uint64_t{12} * size * size), place, size_text(bytes), largest_size(bytes)));
}

}  // namespace

ExitCode run_bench(const Options& options) {
  using namespace std::chrono_literals;
  auto request = request_for(options);
  auto snapshot = observe(options, {.devices = true, .trials = true, .software = true}, request);
  if (snapshot.software && !snapshot.software->bad_inputs.empty()) {
    complain_of_inputs(judge_inspection(snapshot));
    return ExitCode::bad_call;
  }
  if (!snapshot.context.limits) return refuse("this machine's cores and memory could not be read");
  const auto device = choose_contestant(snapshot);
  auto& order = request.bench.emplace(options.bench);
  std::ranges::sort(order.sizes);
  order.sizes.erase(std::ranges::unique(order.sizes).begin(), order.sizes.end());
  order.library_folders = library_folders(snapshot);
  if (order.threads == 0) order.threads = threads_for(snapshot, request, device.has_value());
  if (const auto bytes = host_bytes(snapshot, order.threads); order.sizes.back() > largest_size(bytes))
    return refuse_size(order.sizes.back(), bytes, in_job(request.variables) ? "this job" : "this machine");
  const auto deadline = options.timeout > 0ms ? options.timeout : 1h;
  if (device) {
    order.device = device->index;
    gather(std::array{device_probe(device->vendor)}, request, deadline, snapshot);
    if (const auto race = race_of(snapshot, device, {});
        race.largest_fitting && order.sizes.back() > race.largest_fitting)
      return refuse_size(order.sizes.back(), *race.on_device->free_bytes, device->label());
  }
  gather(std::array{Probe{"cpu", collect_cpu_timings}}, request, deadline, snapshot);
  const auto race = race_of(snapshot, device, order.sizes);
  const auto report = judge_race(snapshot, options.question, race);
  return print(options.format == Format::json ? bench_json(race, report)
                                              : bench_text(snapshot, race, report, text_options(options)),
               report.exit_code(false));
}

}  // namespace gpuready
