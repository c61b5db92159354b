#include "judge/device_errors.hpp"
#include "judge/rules.hpp"
#include "model/offload_fit.hpp"
#include "probes/rocm/mask_model.hpp"
#include "probes/rocm/probe.hpp"
#include "probes/rocm/rules.hpp"

namespace gpuready {
namespace {

std::vector<Device> devices_in(const RocmFacts& facts, const Variables& variables) {
  std::vector<Device> devices;
  const auto add = [&](Device device) {
    const auto* gpu = facts.gpu_at(device.address);
    if (gpu != nullptr) device.real_arch = gpu->target;
    device.arch = overridden_architecture(variables).value_or(gpu != nullptr ? gpu->target : "");
    const auto* model = find_by(gpu_models(), device.arch, &GpuModel::arch);
    // Every laptop with AMD graphics has a KFD node.
    device.incidental = !device.confirmed && (model == nullptr || device.arch.empty());
    if (device.name.empty()) device.name = device.arch.empty() ? "AMD GPU" : device.arch;
    device.detail = device.arch;
    devices.push_back(std::move(device));
  };
  for (const auto& seen : facts.devices ? *facts.devices : std::vector<HipDevice>{})
    add({.index = seen.index, .name = seen.name, .address = seen.address});
  if (facts.library) return devices;
  const auto open = filtered(facts.gpus, [](const KfdGpu& gpu) { return gpu.render_node.error == 0; });
  int index = 0;
  for (const auto gpu : apply_rocm_masks(variables, mapped(open, &KfdGpu::uuid)).gpus)
    add({.index = index++, .address = open[gpu].address, .confirmed = false});
  return devices;
}

VendorView view(const Case& seen) {
  const auto facts = seen.node.find<RocmFacts>();
  if (!facts) return {};
  return {.devices = devices_in(*facts, seen.launch().variables),
          .cards = mapped(facts->gpus, [](const KfdGpu& gpu) { return Card{gpu.address}; }),
          .driver = facts->library ? facts->library->release : std::nullopt,
          .has_spoken = !facts->gpus.empty()};
}

Finding judge_error(const Context& context, const Missing& error, const std::string& subject, const Trial* /*trial*/) {
  return finding_for_call(context, error, subject,
                          {.number = std::to_string(error.code),
                           .is_out_of_memory = error.code == 2,
                           .refuses_kernel = error.call == "hipModuleLoadData"});
}

CodeVerdict fit(const Subject& subject, const GpuKind& gpu) {
  const bool xnack = subject.context.variables()["HSA_XNACK"] == "1";
  return judge_whole_files(subject, [&](const DeviceCode& code) { return fit_bundles(code, gpu.arch, xnack); });
}

std::vector<GpuKind> architecture_in(std::string_view label) {
  const auto text = lower(label);
  if (!text.starts_with("gfx") || text.size() < 6 || text.size() > 7 || !parse_number(text.substr(3), 16)) return {};
  return {{.name = text, .vendor = amd_id, .arch = text}};
}

Fixes other_build(const Subject& subject, const std::vector<GpuKind>& gpus) {
  if (subject.package.role == Role::framework) return {};
  Strings architectures;
  for (const auto& gpu : gpus) add_once(architectures, gpu.arch);
  const auto* setting = subject.package.extends == "torch" ? "PYTORCH_ROCM_ARCH" : "-DCMAKE_HIP_ARCHITECTURES";
  return {advice(formatted("Build it again with {}={}", setting, shell_word(join(architectures, ";"))))};
}

}  // namespace

void add_rocm(Plugins& plugins) {
  plugins.vendors.push_back(
      {.id = amd_id,
       .name = RocmFacts::name,
       .title = "AMD",
       .noun = "AMD GPU",
       .framework_device = "cuda",
       .backend = backend::rocm,
       .mask = "ROCR_VISIBLE_DEVICES",
       .variables = "ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES HSA_OVERRIDE_GFX_VERSION HSA_XNACK",
       // Its plain VGA devices are mostly integrated graphics, which no job runs on.
       .owns = [](unsigned vendor,
                  unsigned kind) { return vendor == 0x1002 && (kind == 0x0302 || kind == 0x0380 || kind == 0x1200); },
       .probe = [] { return Probe{RocmFacts::name, collect_rocm, has_rocm}; },
       .view = view,
       .rules = judge_rocm,
       .judge_error = judge_error,
       .fit = fit,
       .shows_arch = true,
       .brands = "AMD ",
       .other_masks = "HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES",
       .hiding = "HIP_VISIBLE_DEVICES=-1",
       .monitor = "while rocm-smi --showuse --showmemuse --csv; do sleep 5; done",
       .container_option = "--rocm",
       .driver_file = "/dev/kfd",
       .templates = "amd",
       .architecture_in = architecture_in,
       .other_build = other_build});
}

}  // namespace gpuready
