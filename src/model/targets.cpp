#include "model/targets.hpp"

#include <span>

#include "base/lists.hpp"
#include "model/gpu_labels.hpp"
#include "model/offers.hpp"
#include "model/records.hpp"

namespace gpuready {
namespace {

void add_target(std::vector<GpuTarget>& targets, GpuTarget target) {
  if (!contains(targets, target.key(), &GpuTarget::key)) targets.push_back(std::move(target));
}

std::vector<GpuTarget> local_gpus(const Snapshot& snapshot) {
  std::vector<GpuTarget> gpus;
  const auto& host = snapshot.node.host;
  const auto& cuda = snapshot.node.cuda;
  if (cuda && cuda->devices) {
    for (const auto& device : *cuda->devices) {
      const auto name = device.name.starts_with("NVIDIA ") ? after(device.name, "NVIDIA ") : device.name;
      add_target(gpus, {.name = std::string(name), .capability = device.capability});
    }
  }
  const auto has_software_for = [&](Vendor vendor) {
    return snapshot.software && std::ranges::any_of(snapshot.software->targets, [&](const Software& software) {
             return std::ranges::any_of(software.packages, [&](const Package& package) {
               return package.role == Role::framework && package.runs_on(names_of(vendor).backend);
             });
           });
  };
  for (const auto& device : visible_devices(snapshot)) {
    if (device.vendor == Vendor::nvidia || (device.incidental && !has_software_for(device.vendor))) continue;
    add_target(gpus, {.name = device.name,
                      .vendor = device.vendor,
                      .arch = device.arch,
                      .tiles = static_cast<int>(device.tiles.size())});
  }
  // Where the driver does not start, the bus still tells what the software would have to run on.
  for (const auto& card :
       gpus.empty() && host && host->accelerators ? *host->accelerators : std::vector<PciAccelerator>{}) {
    const auto* model = model_with_id(card.vendor, after(card.id, ":"));
    if (model != nullptr && card.driver != "vfio-pci") add_target(gpus, target_of(*model));
  }
  // In a machine with several vendors' devices, software for one of them is enough.
  if (std::ranges::any_of(gpus, has_software_for, &GpuTarget::vendor))
    std::erase_if(gpus, [&](const GpuTarget& gpu) { return !has_software_for(gpu.vendor); });
  for (auto& gpu : gpus) gpu.machine = host ? host->machine : "";
  return gpus;
}

CudaDriver local_driver(const Snapshot& snapshot) {
  const auto& cuda = snapshot.node.cuda;
  if (!cuda) return {};
  if (!cuda->devices) return cuda->kernel_module ? CudaDriver::of_release(*cuda->kernel_module) : CudaDriver{};
  // With cuda-compat the library is newer than the kernel module, and it is the library that counts.
  CudaDriver driver{.release = cuda->library->release ? cuda->library->release : cuda->kernel_module.value,
                    .cuda = cuda->driver_cuda.value};
  if (snapshot.trials.contains("cuda")) {
    for (const auto& trial : snapshot.trials.at("cuda")) {
      if (trial.error && trial.error->code == 221) driver.jit_error = 221;
    }
  }
  return driver;
}

// A job inherits LD_LIBRARY_PATH, and with it a forward-compatibility libcuda.
CudaDriver named_driver(const Snapshot& snapshot, const Version& release, const GpuTarget& gpu) {
  for (const auto& found :
       snapshot.software ? std::span(snapshot.software->driver_overrides) : std::span<const DriverOverride>{}) {
    if (found.file.name == "libcuda.so.1" && found.release > release && !gpu.consumer)
      return CudaDriver::of_release(*found.release);
  }
  return CudaDriver::of_release(release);
}

Targets targets_without_cluster(const Snapshot& snapshot, const Question& question) {
  Targets targets{.source = TargetSource::named};
  const auto add = [&](const Identity& identity) {
    for (auto gpu : identity.models) {
      gpu.driver.release = identity.driver;
      add_target(targets.gpus, std::move(gpu));
    }
  };
  for (const auto& label : question.gpus) {
    const Identity identity{.models = gpus_named(label, question.site),
                            .driver = identify_gpu(label, {}, "", question.site).driver};
    if (identity.models.empty()) add_once(targets.unknown, label);
    add(identity);
  }
  for (const auto& node : question.nodes) {
    for (auto& gpu : targets_of(node)) add_target(targets.gpus, std::move(gpu));
  }
  if (!question.gpus.empty() || !question.nodes.empty()) return targets;
  for (const auto& job : jobs_asked_about(snapshot, question)) {
    const auto request = gpu_request(job);
    Strings features;
    append(features, features_in(job.value("constraint")));
    auto identity =
        identify_gpu(request ? request->type : "", features, std::string(job.value("partition")), question.site);
    // A label that is open to doubt decides nothing.
    if (identity.models.size() == 1 && (request || !snapshot.script)) add(identity);
    targets.is_wanted = targets.is_wanted || request;
  }
  if (!snapshot.script && question.partitions.empty() && (question.command.empty() || snapshot.node.cuda))
    targets = {.source = TargetSource::local, .gpus = local_gpus(snapshot)};
  if (targets.gpus.empty())
    targets.source = (snapshot.script || !question.command.empty()) && !targets.is_wanted ? TargetSource::none
                                                                                          : TargetSource::generations;
  return targets;
}

}  // namespace

std::string GpuTarget::kind() const {
  return vendor == Vendor::nvidia ? capability.text() : vendor == Vendor::amd ? arch : "";
}

std::string GpuTarget::text() const {
  if (name.empty()) return formatted("capability {}", capability);
  return kind().empty() || kind() == name ? name : formatted("{} ({})", name, kind());
}

std::string GpuTarget::key() const {
  return formatted("{} {} {} {} {}", text(), machine, driver.release.value_or(Version()),
                   driver.cuda.value_or(Version()), glibc.value_or(Version()));
}

GpuTarget target_of(const GpuModel& model) {
  return {.name = model.name,
          .vendor = model.vendor,
          .capability = model.capability,
          .arch = model.arch,
          .tiles = model.tiles,
          .machine = model.machine,
          .consumer = model.consumer};
}

Targets choose_targets(const Snapshot& snapshot, const Question& question) {
  if (question.gpus == Strings{"none"}) return {.source = TargetSource::none};
  auto targets = cluster_targets(snapshot, question).value_or(Targets{});
  if (targets.source == TargetSource::generations) targets = targets_without_cluster(snapshot, question);
  if (targets.source == TargetSource::generations) {
    for (const auto& generation : cuda_table().generations) {
      if (!generation.example.empty())
        targets.gpus.push_back(
            {.name = generation.name + " " + generation.example, .capability = generation.capability});
    }
  }
  const auto& variables = snapshot.context.variables;
  const auto set_driver = [&](GpuTarget& gpu) {
    if (gpu.vendor != Vendor::nvidia) return;
    auto release = question.driver ? question.driver : gpu.driver.release;
    const auto measured = question.driver ? std::nullopt : gpu.driver.cuda;
    if (!release && !measured && targets.source != TargetSource::local) release = question.site.driver;
    if (targets.source == TargetSource::local) gpu.driver = local_driver(snapshot);
    if (release) gpu.driver = named_driver(snapshot, *release, gpu);
    if (measured && gpu.driver.release == release) gpu.driver.cuda = measured;
    if (variables["CUDA_DISABLE_PTX_JIT"] == "1") gpu.driver.jit_error = 223;
    gpu.driver.ignores_cubins = variables["CUDA_FORCE_PTX_JIT"] == "1";
  };
  std::ranges::for_each(targets.gpus, set_driver);
  for (auto& offer : targets.offers) std::ranges::for_each(offer.models, set_driver);
  return targets;
}

}  // namespace gpuready
