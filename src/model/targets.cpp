#include "model/targets.hpp"

#include <span>

#include "base/lists.hpp"

namespace gpuready {
namespace {

// Whether the text after a label starts something new, as in "a100-80gb", "a100sxm4" and "a10080gb", but not "a1000".
bool ends_label(std::string_view rest) {
  const auto forms = {"sxm", "pcie", "nvl", "blackwell", "16g", "32g", "40g", "48g", "80g", "94g", "96g"};
  return rest.empty() || std::ranges::any_of(forms, [&](std::string_view form) { return rest.starts_with(form); });
}

// The length of the longest of a model's labels that the words spell, from the start of one word to the end of another.
std::size_t match_length(const GpuModel& model, const std::vector<std::string_view>& parts) {
  std::size_t longest = 0;
  for (std::size_t first = 0; first < parts.size(); ++first) {
    std::string joined;
    for (const auto part : std::span(parts).subspan(first, std::min<std::size_t>(4, parts.size() - first))) {
      joined += part;
      std::string_view text = joined;
      for (const std::string_view brand : {"nvidia", "tesla", "geforce"})
        text.remove_prefix(text.starts_with(brand) ? brand.size() : 0);
      for (const auto& label : model.labels) {
        if (text.starts_with(label) && ends_label(text.substr(label.size()))) longest = std::max(longest, label.size());
      }
    }
  }
  return longest;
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

void add_target(std::vector<GpuTarget>& targets, GpuTarget target) {
  if (!contains(targets, target.text(), &GpuTarget::text)) targets.push_back(std::move(target));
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

}  // namespace

std::string GpuTarget::kind() const {
  return vendor == Vendor::nvidia ? capability.text() : vendor == Vendor::amd ? arch : "";
}

std::string GpuTarget::text() const {
  if (name.empty()) return formatted("capability {}", capability);
  return kind().empty() || kind() == name ? name : formatted("{} ({})", name, kind());
}

std::vector<GpuTarget> gpus_named(std::string_view label) {
  auto text = lower(trim(label));
  const bool is_gfx =
      text.starts_with("gfx") && text.size() >= 6 && text.size() <= 7 && parse_number(text.substr(3), 16);
  if (is_gfx) return {{.name = text, .vendor = Vendor::amd, .arch = text}};
  for (const std::string_view prefix : {"compute_", "sm_", "sm"}) {
    if (text.starts_with(prefix))
      text = text.substr(prefix.size(), text.find_first_of("af", prefix.size()) - prefix.size());
  }
  if (const auto capability = Capability::parse(text); capability && (text.contains('.') || capability->number < 200))
    return {{.capability = *capability}};
  const auto parts = words(text, " _-.:/()");
  std::vector<GpuTarget> targets;
  std::size_t longest = 1;
  for (const auto& model : gpu_models()) {
    const auto length = match_length(model, parts);
    if (length > longest) targets.clear();
    longest = std::max(longest, length);
    if (length == longest) targets.push_back(target_of(model));
  }
  return targets;
}

Targets choose_targets(const Snapshot& snapshot, const Question& question) {
  Targets targets{.source = question.gpus.empty() ? TargetSource::local : TargetSource::named};
  for (const auto& label : question.gpus) {
    const auto found = gpus_named(label);
    if (found.empty()) add_once(targets.unknown, label);
    for (const auto& gpu : found) add_target(targets.gpus, gpu);
  }
  if (question.gpus.empty()) targets.gpus = local_gpus(snapshot);
  if (question.gpus.empty() && targets.gpus.empty()) {
    targets.source = TargetSource::generations;
    for (const auto& generation : cuda_table().generations) {
      if (!generation.example.empty())
        targets.gpus.push_back(
            {.name = generation.name + " " + generation.example, .capability = generation.capability});
    }
  }
  const auto& variables = snapshot.context.variables;
  for (auto& gpu : targets.gpus) {
    if (gpu.vendor != Vendor::nvidia) continue;
    if (targets.source == TargetSource::local) gpu.driver = local_driver(snapshot);
    if (question.driver) gpu.driver = named_driver(snapshot, *question.driver, gpu);
    if (variables["CUDA_DISABLE_PTX_JIT"] == "1") gpu.driver.jit_error = 223;
    gpu.driver.ignores_cubins = variables["CUDA_FORCE_PTX_JIT"] == "1";
  }
  return targets;
}

}  // namespace gpuready
