#include "model/records.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "model/devices.hpp"
#include "model/plugins.hpp"
#include "model/vendor.hpp"

namespace gpuready {
namespace {

// These differ from job to job and from user to user, and explain nothing.
bool is_incidental(std::string_view name, bool is_job) {
  return is_about_job(name) || is_about_rank(name) ||
         is_among(before(name, "_"), "XDG OMPI PMI PALS ENROOT GPUREADY") ||
         is_among(name, "HOME LOADEDMODULES _LMFILES_") ||
         (is_job && (name.contains("_VISIBLE_") || contains(vendors(), name, &Vendor::mask)));
}

void add_software(const Software& software, Record& record) {
  if (const auto& environment = software.environment) {
    if (environment->python_version) record.software["python"] = environment->python_version->text();
    if (!environment->numpy.empty()) record.software["numpy"] = environment->numpy;
  }
  for (const auto& package : software.packages) {
    record.software.try_emplace(package.name, package.version);
    for (const auto& component : package.components) {
      if (component.version) record.software.try_emplace(component.id, component.version->text());
    }
  }
}

}  // namespace

NodeRecord node_record(const Case& seen) {
  const auto host = seen.node.host.value_or(HostFacts{});
  NodeRecord node{.name = seen.job.node.empty() ? std::string(before(host.name, ".")) : seen.job.node,
                  .cluster = seen.job.cluster,
                  .taken = host.time,
                  .system = host.system,
                  .kernel = host.kernel,
                  .machine = host.machine,
                  .glibc = host.glibc,
                  .cpu_model = host.cpu_model};
  for (const auto& device : visible_devices(seen)) {
    RecordedGpu gpu{.vendor = device.vendor,
                    .name = device.model,
                    .arch = device.real_arch.value_or(device.arch),
                    .tiles = static_cast<int>(device.tiles.size())};
    if (device.capability.number != 0) gpu.capability = device.capability;
    if (auto* same = find_by(node.gpus, gpu.name, &RecordedGpu::name)) {
      ++same->count;
    } else if (!device.incidental) {
      node.gpus.push_back(std::move(gpu));
    }
  }
  for (const auto& vendor : vendors()) {
    const auto view = vendor.view(seen);
    if (view.driver) node.drivers[vendor.id] = *view.driver;
    if (view.newest_toolkit) node.cuda = view.newest_toolkit;
  }
  return node;
}

Record record_of(const Case& seen) {
  Record record{.node = node_record(seen)};
  if (seen.launch().modules) record.modules = mapped(*seen.launch().modules, &Module::name);
  for (const auto* software : seen.software()) add_software(*software, record);
  const auto& variables = seen.launch().variables;
  const auto home = variables["HOME"];
  const auto from_home = [&](std::string_view entry) {
    return home.size() > 1 && is_under(entry, home) ? formatted("~{}", entry.substr(home.size())) : std::string(entry);
  };
  for (const auto& [name, value] : variables.values) {
    if (!is_incidental(name, seen.job.exists()))
      record.variables[name] = join(mapped(split(value, ':'), from_home), ":");
  }
  return record;
}

std::vector<GpuKind> gpus_of(const NodeRecord& node) {
  return mapped(node.gpus, [&](const RecordedGpu& gpu) {
    GpuKind kind{.name = gpu.name,
                 .vendor = gpu.vendor,
                 .capability = gpu.capability.value_or(Capability{}),
                 .arch = gpu.arch,
                 .tiles = gpu.tiles};
    // The table knows its short name, and that an Intel card has two tiles however they were shown.
    if (const auto known = gpus_named(gpu.name);
        known.size() == 1 && known[0].vendor == gpu.vendor && known[0].kind() == kind.kind())
      kind = known[0];
    kind.machine = node.machine;
    kind.glibc = node.glibc;
    if (vendor_named(gpu.vendor).choose_driver == nullptr) return kind;
    kind.driver.cuda = node.cuda;
    if (node.drivers.contains(gpu.vendor)) kind.driver.release = node.drivers.at(gpu.vendor);
    return kind;
  });
}

std::string gpus_text(const NodeRecord& node) {
  return node.gpus.empty()
             ? "no GPU"
             : join(mapped(node.gpus, [](const RecordedGpu& gpu) { return formatted("{} x {}", gpu.count, gpu.name); }),
                    ", ");
}

std::string drivers_text(const NodeRecord& node) {
  if (node.drivers.empty() && node.cuda) return "for CUDA " + node.cuda->text();
  return join(mapped(node.drivers, [](const auto& driver) { return driver.second.text(); }), ", ");
}

}  // namespace gpuready
