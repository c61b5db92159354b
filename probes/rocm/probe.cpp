#include "probes/rocm/probe.hpp"

#include "base/embedded.hpp"
#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "collect/benchmark.hpp"
#include "collect/grants.hpp"
#include "collect/trials.hpp"
#include "probes/rocm/facts.hpp"

namespace gpuready {
namespace {

constexpr std::string_view nodes_folder = "/sys/devices/virtual/kfd/kfd/topology/nodes";
constexpr std::array library_names{"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                   "/opt/rocm/lib/libamdhip64.so"};

// A test compares these with hip_runtime_api.h. hipGetDeviceProperties is avoided: it is exported in two layouts.
constexpr Call<unsigned> init{"hipInit"};
constexpr Call<int*> device_count{"hipGetDeviceCount"};
constexpr Call<char*, int, int> device_name{"hipDeviceGetName"};
constexpr Call<char*, int, int> device_pci{"hipDeviceGetPCIBusId"};
constexpr Call<std::size_t*, std::size_t*> memory_info{"hipMemGetInfo"};
constexpr Call<int> set_device{"hipSetDevice"};
constexpr Call<Handle*, const void*> module_load{"hipModuleLoadData"};
constexpr ModuleCalls module_calls{.get_function = {"hipModuleGetFunction"},
                                   .allocate = {"hipMalloc"},
                                   .free_memory = {"hipFree"},
                                   .copy_to_device = {"hipMemcpyHtoD"},
                                   .copy_to_host = {"hipMemcpyDtoH"},
                                   .launch = {"hipModuleLaunchKernel"},
                                   .synchronize = {"hipDeviceSynchronize"}};

std::vector<KfdGpu> read_topology(const Request& request) {
  Files files;
  auto nodes = files.glob(request.system_path(nodes_folder), "[0-9]*");
  std::ranges::sort(nodes, {}, [](const auto& node) { return parse_number(name_of(node)); });
  std::vector<KfdGpu> gpus;
  for (const auto& node : nodes) {
    // A device cgroup closes this file too, and then the runtime skips the node.
    const auto properties = files.text(node + "/properties");
    const auto wide = [&](const char* key) {
      return parse_number<std::uint64_t>(keyed_value(properties, key, ' ').value_or("")).value_or(0);
    };
    const auto number = [&](const char* key) { return static_cast<int>(wide(key)); };
    // CPUs are nodes too.
    if (number("simd_count") <= 0) continue;
    const auto place = static_cast<unsigned>(wide("location_id"));
    const int version = number("gfx_target_version");
    gpus.push_back(
        {.address = {static_cast<unsigned>(wide("domain")), (place >> 8U) & 0xffU, (place >> 3U) & 0x1fU, place & 7U},
         .target = version == 0 ? "" : gfx_name(version / 10000, version / 100 % 100, version % 100),
         .uuid = formatted("GPU-{:016x}", wide("unique_id")),
         .compute_units = number("simd_count") / std::max(number("simd_per_cu"), 1),
         .render_node = device_file(request, formatted("/dev/dri/renderD{}", number("drm_render_minor")))});
  }
  return gpus;
}

Observed<std::vector<HipDevice>> start_runtime(const Driver& driver) {
  int count = 0;
  if (auto error = driver.attempt(init, 0)) return *error;
  if (auto error = driver.attempt(device_count, &count)) return *error;
  std::vector<HipDevice> devices;
  for (int index = 0; index < std::min(count, 256); ++index) {
    std::array<char, 256> name{};
    std::array<char, 64> address{};
    driver.attempt(device_name, name.data(), name.size() - 1, index);
    driver.attempt(device_pci, address.data(), address.size() - 1, index);
    devices.push_back({.index = index, .name = name.data(), .address = PciAddress::parse(address.data())});
  }
  return devices;
}

// A code object fits one target only. Where the target is not known, each is offered.
// Chooses the device too. Throws CallFailed.
Handle load_kernels(const Driver& driver, const std::string& target, Trial& trial) {
  driver(set_device, trial.device);
  Missing refusal{.reason = Absence::absent,
                  .detail = "gpuready has no kernel for " + (target.empty() ? "this GPU" : target)};
  for (const auto& file : embedded_files()) {
    if (!matches(formatted("kernels/rocm/{}.hsaco", target.empty() ? "*" : target), file.path)) continue;
    Handle module = nullptr;
    const auto error = driver.attempt(module_load, &module, static_cast<const void*>(file.content.data()));
    if (error && !target.empty()) refusal = *error;
    if (error) continue;
    trial.kernel = before(name_of(file.path), ".");
    return module;
  }
  throw CallFailed(refusal);
}

void time_device(const Driver& driver, Handle module, const BenchOrder& order, Reporter& reporter) {
  Timings timings;
  if (std::size_t free = 0, total = 0; !driver.attempt(memory_info, &free, &total)) timings.free_bytes = free;
  const auto memory = memory_of(driver.quiet(), module_calls);
  time_products("device", timings, &memory, {own_kernel(driver.quiet(), module_calls, module)}, order, reporter);
}

}  // namespace

bool has_rocm(const Request& request) {
  return access(request.system_path(nodes_folder).c_str(), F_OK) == 0 ||
         std::ranges::any_of(library_names, SharedLibrary::exists);
}

void collect_rocm(const Request& request, Reporter& reporter) {
  reporter.step("reading the KFD topology");
  RocmFacts facts{.gpus = read_topology(request), .kfd = device_file(request, "/dev/kfd")};
  reporter.publish_own(facts);
  const auto library = open_vendor_library(library_names, reporter, facts.library);
  reporter.publish_own(facts);
  if (!library) return;
  const Driver driver(*library, reporter);
  facts.devices = start_runtime(driver);
  reporter.publish_own(facts);
  if (!facts.devices || !request.may_compute()) return;
  const auto run = [&](Trial& trial, std::size_t index) {
    const auto* known = facts.gpu_at(facts.devices->at(index).address);
    const auto gpu = known != nullptr ? *known : KfdGpu{};
    const auto own = driver.for_device(trial.device);
    Handle module = load_kernels(own, overridden_architecture(request.variables).value_or(gpu.target), trial);
    if (request.bench) return time_device(own, module, *request.bench, reporter);
    run_module(own, module_calls, module, static_cast<unsigned>(gpu.compute_units), trial);
  };
  if (request.bench) {
    Trial trial{.device = request.bench->device};
    return reporting_failure(reporter, [&] { run(trial, trial.device); });
  }
  const auto trials =
      mapped(*facts.devices, [](const HipDevice& device) { return Trial{.device = device.index, .units = 1}; });
  const auto card_of = [&](const HipDevice& device) {
    const auto* gpu = facts.gpu_at(device.address);
    if (gpu == nullptr) return std::optional<int>();
    return std::optional(static_cast<int>(
        std::ranges::count_if(facts.gpus, [&](const KfdGpu& other) { return other.address < gpu->address; })));
  };
  const Reach reach{"ROCR_VISIBLE_DEVICES", mapped(*facts.devices, card_of),
                    opens_beyond_grant(mapped(facts.gpus, &KfdGpu::render_node), request.job)};
  run_trials("rocm", trials, withhold_devices("rocm", reach, request, reporter), reporter, run, [](std::size_t) {});
}

}  // namespace gpuready
