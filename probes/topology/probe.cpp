#include "probes/topology/probe.hpp"

#include <cstdlib>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "collect/vendor_calls.hpp"
#include "model/plugins.hpp"
#include "probes/topology/hwloc.hpp"

namespace gpuready {
namespace {

constexpr Call<Handle*> topology_init{"hwloc_topology_init"};
constexpr Call<Handle, int, int> set_type_filter{"hwloc_topology_set_type_filter"};
constexpr Call<Handle, unsigned long> set_flags{"hwloc_topology_set_flags"};
constexpr Call<Handle> topology_load{"hwloc_topology_load"};

std::optional<SharedLibrary> open_hwloc(Reporter& reporter, Observed<VendorLibrary>& seen) {
  Files files;
  const auto folder = parent_of(files.real_path("/proc/self/exe"));
  // Through its real path, so that it finds what it needs beside itself.
  const Strings copies{files.real_path(folder + "/lib/libhwloc.so.15"),
                       files.real_path(folder + "/../lib/gpuready/libhwloc.so.15")};
  // Unlike a driver, one that a module has broken says nothing of the job, so the next is tried.
  if (auto library = open_vendor_library(std::array{"libhwloc.so.15"}, reporter, seen)) return library;
  return open_vendor_library(std::array{copies[0].c_str(), copies[1].c_str()}, reporter, seen);
}

Topology read_topology(const SharedLibrary& library, Handle topology) {
  auto* object_at = library.find<const hwloc::Object*(Handle, int, unsigned)>("hwloc_get_obj_by_depth");
  auto* next_member = library.find<int(const void*, int)>("hwloc_bitmap_next");
  const auto members = [&](const void* set) {
    std::vector<int> numbers;
    for (int number = next_member(set, -1); number >= 0 && numbers.size() < 65536; number = next_member(set, number))
      numbers.push_back(number);
    return numbers;
  };
  Topology found;
  for (unsigned index = 0; const auto* node = object_at(topology, hwloc::depth_of_numa_nodes, index); ++index) {
    if (auto cores = members(node->cpuset); !cores.empty()) add_once(found.domains, std::move(cores));
  }
  for (unsigned index = 0; const auto* object = object_at(topology, hwloc::depth_of_pci_devices, index); ++index) {
    const auto& pci = *object->attributes;
    const auto* vendor = vendor_of_card(pci.vendor_id, pci.class_id);
    while (object->cpuset == nullptr) object = object->parent;
    if (vendor == nullptr) continue;
    found.devices.push_back({.card = {.address = {pci.domain, pci.bus, pci.device, pci.function},
                                      .vendor = vendor->id,
                                      .id = formatted("{:04x}:{:04x}", pci.vendor_id, pci.device_id)},
                             .numa_nodes = members(object->nodeset),
                             .cores = members(object->cpuset)});
  }
  std::ranges::sort(found.devices, {}, [](const Locality& device) { return device.card.address; });
  return found;
}

}  // namespace

void collect_topology(const Request& request, Reporter& reporter) {
  // Its vendor back ends would start the drivers again, and its own Linux back end reads the PCI bus.
  setenv("HWLOC_PLUGINS_PATH", "/nonexistent", 1);
  // A list of components makes hwloc ignore these two.
  if (std::getenv("HWLOC_XMLFILE") == nullptr && std::getenv("HWLOC_SYNTHETIC") == nullptr) {
    setenv("HWLOC_COMPONENTS", "-nvml,-cuda,-rsmi,-levelzero,-opencl,-gl,-x86", 1);
    if (!request.root.empty()) setenv("HWLOC_FSROOT", request.root.c_str(), 1);
  }
  Snapshot snapshot;
  Observed<VendorLibrary> seen;
  const auto library = open_hwloc(reporter, seen);
  try {
    if (!library) throw CallFailed(seen.why());
    const Driver driver(*library, reporter);
    Handle topology = nullptr;
    driver(topology_init, &topology);
    driver(set_type_filter, topology, hwloc::type_pci_device, hwloc::keep_all);
    // Near cores that this job was not given are just what it should hear about.
    driver(set_flags, topology, hwloc::include_disallowed);
    driver(topology_load, topology);
    snapshot.node.topology = read_topology(*library, topology);
  } catch (const CallFailed& failure) {
    snapshot.node.topology = failure.why;
  }
  reporter.publish(snapshot);
}

}  // namespace gpuready
