#include "model/records.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "facts/allocation.hpp"
#include "model/devices.hpp"
#include "model/offers.hpp"
#include "script/hostlist.hpp"

namespace gpuready {
namespace {

void add_drivers(const Snapshot::Node& facts, NodeRecord& node) {
  if (const auto& cuda = facts.cuda) {
    // A forward-compatibility libcuda belongs to the job that brought it.
    const auto library = cuda->library ? cuda->library->release : std::nullopt;
    if (const auto release = cuda->kernel_module ? cuda->kernel_module.value : library)
      node.drivers["nvidia"] = *release;
    if (cuda->devices && (!library || library == node.drivers["nvidia"])) node.cuda = cuda->driver_cuda.value;
  }
  if (facts.gaudi && facts.gaudi->driver) node.drivers["habana"] = *facts.gaudi->driver;
  if (facts.rocm && facts.rocm->library && facts.rocm->library->release)
    node.drivers["amd"] = *facts.rocm->library->release;
  if (facts.level_zero && facts.level_zero->driver_build)
    node.drivers["intel"] = Version(*facts.level_zero->driver_build);
}

// These differ from job to job and from user to user, and explain nothing.
bool is_incidental(std::string_view name, bool is_job) {
  return is_among(before(name, "_"), "SLURM SLURMD XDG OMPI PMI PALS ENROOT GPUREADY") || name.contains("RANK") ||
         is_among(name, "HOME LOADEDMODULES _LMFILES_") ||
         (is_job && (name.contains("_VISIBLE_") || name == "ZE_AFFINITY_MASK"));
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

NodeRecord node_record(const Snapshot& snapshot) {
  const auto host = snapshot.node.host.value_or(HostFacts{});
  const auto& variables = snapshot.context.variables;
  NodeRecord node{
      .name = std::string(variables.has("SLURMD_NODENAME") ? variables["SLURMD_NODENAME"] : before(host.name, ".")),
      .cluster = std::string(variables["SLURM_CLUSTER_NAME"]),
      .taken = host.time,
      .system = host.system,
      .kernel = host.kernel,
      .machine = host.machine,
      .glibc = host.glibc,
      .cpu_model = host.cpu_model};
  for (const auto& device : visible_devices(snapshot)) {
    RecordedGpu gpu{.vendor = device.vendor,
                    .name = device.name.starts_with("NVIDIA ") ? std::string(after(device.name, " ")) : device.name,
                    .arch = device.arch,
                    .tiles = static_cast<int>(device.tiles.size())};
    if (device.vendor == Vendor::nvidia) gpu.capability = snapshot.node.cuda->devices->at(device.index).capability;
    // HSA_OVERRIDE_GFX_VERSION is the job's, too.
    if (const auto* real = device.vendor == Vendor::amd ? snapshot.node.rocm->gpu_at(device.address) : nullptr)
      gpu.arch = real->target;
    if (auto* same = find_by(node.gpus, gpu.name, &RecordedGpu::name)) {
      ++same->count;
    } else if (!device.incidental) {
      node.gpus.push_back(std::move(gpu));
    }
  }
  add_drivers(snapshot.node, node);
  return node;
}

Record record_of(const Snapshot& snapshot) {
  Record record{.node = node_record(snapshot)};
  if (snapshot.context.modules) record.modules = mapped(*snapshot.context.modules, &Module::name);
  for (const auto& software : snapshot.software ? std::span(snapshot.software->targets) : std::span<const Software>{})
    add_software(software, record);
  const auto& variables = snapshot.context.variables;
  const auto home = variables["HOME"];
  const auto from_home = [&](std::string_view entry) {
    return home.size() > 1 && is_under(entry, home) ? formatted("~{}", entry.substr(home.size())) : std::string(entry);
  };
  for (const auto& [name, value] : variables.values) {
    if (!is_incidental(name, in_job(variables)))
      record.variables[name] = join(mapped(split(value, ':'), from_home), ":");
  }
  return record;
}

std::vector<GpuTarget> targets_of(const NodeRecord& node) {
  return mapped(node.gpus, [&](const RecordedGpu& gpu) {
    GpuTarget target{.name = gpu.name,
                     .vendor = gpu.vendor,
                     .capability = gpu.capability.value_or(Capability{}),
                     .arch = gpu.arch,
                     .tiles = gpu.tiles};
    // The table knows its short name, and that an Intel card has two tiles however they were shown.
    if (const auto known = gpus_named(gpu.name);
        known.size() == 1 && known[0].vendor == gpu.vendor && known[0].kind() == target.kind())
      target = known[0];
    target.machine = node.machine;
    target.glibc = node.glibc;
    if (gpu.vendor != Vendor::nvidia) return target;
    target.driver.cuda = node.cuda;
    if (node.drivers.contains("nvidia")) target.driver.release = node.drivers.at("nvidia");
    return target;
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

std::string kind_of(const NodeGroup& group) {
  const auto gres_text = [](const Gres& gres) { return formatted("{}:{}:{}", gres.name, gres.type, gres.count); };
  // Like nodes differ by a few megabytes.
  return formatted("{}|{}|{}|{}|{}", group.partition, join(mapped(group.gres, gres_text), ","),
                   join(group.features, ","), group.cores, (group.memory_megabytes + 8192) / 16384);
}

MeasuredNodes::MeasuredNodes(const Snapshot& snapshot) {
  if (!snapshot.profile || snapshot.profile->nodes.empty() || cluster_of(snapshot) == nullptr) return;
  for (const auto& group : cluster_of(snapshot)->groups) {
    const auto kind = kind_of(group);
    for (const auto& name : group.gres.empty() ? Strings{} : expand_hostlist(group.names)) {
      if (const auto found = snapshot.profile->nodes.find(name); found != snapshot.profile->nodes.end())
        by_kind_[kind].push_back(&found->second);
    }
  }
}

std::optional<Timestamp> MeasuredNodes::refine(const NodeGroup& group, std::vector<GpuTarget>& models) const {
  const auto found = by_kind_.find(kind_of(group));
  if (found == by_kind_.end()) return std::nullopt;
  const bool has_several_types = std::ranges::count(group.gres, "gpu", &Gres::name) > 1;
  std::vector<GpuTarget> measured;
  std::vector<const NodeRecord*> seen;
  auto oldest = found->second.front()->taken;
  for (const auto* node : found->second) {
    oldest = std::min(oldest, node->taken);
    const auto is_alike = [&](const NodeRecord* other) {
      return std::tie(node->gpus, node->drivers, node->cuda, node->machine, node->glibc) ==
             std::tie(other->gpus, other->drivers, other->cuda, other->machine, other->glibc);
    };
    if (std::ranges::any_of(seen, is_alike)) continue;
    seen.push_back(node);
    // gpuready could not run there, and only its CPU is known.
    for (auto& gpu : models) gpu.machine = node->machine;
    for (auto& gpu : targets_of(*node)) {
      if (has_several_types && !contains(models, gpu.kind(), &GpuTarget::kind)) continue;
      auto* same = find_by(measured, gpu.text(), &GpuTarget::text);
      if (same == nullptr) same = &measured.emplace_back(gpu);
      // A job may land on any of them.
      if (std::tie(gpu.driver.release, gpu.driver.cuda) < std::tie(same->driver.release, same->driver.cuda))
        same->driver = gpu.driver;
      same->glibc = std::min(same->glibc, gpu.glibc);
    }
  }
  if (!measured.empty()) models = std::move(measured);
  return oldest;
}

}  // namespace gpuready
