#include "model/gpu_labels.hpp"
#include "probes/cuda/rules.hpp"

namespace gpuready {

// Only behind a prefix, since a bare number may be anything.
std::vector<GpuKind> cuda_architecture_in(std::string_view label) {
  const auto text = lower(label);
  for (const std::string_view prefix : {"compute_", "sm_", "sm", "gpu_cc:", "nvcc", "cc"}) {
    const auto digits = text.starts_with(prefix)
                            ? text.substr(prefix.size(), text.find_first_of("af", prefix.size()) - prefix.size())
                            : "";
    if (const auto capability = Capability::parse(digits);
        capability && capability->number >= 20 && capability->number < 200)
      return {{.vendor = nvidia_id, .capability = *capability}};
  }
  return {};
}

// One GPU for each capability that a word such as "ampere" or "RTX" covers.
std::vector<GpuKind> cuda_family_in(std::string_view label) {
  const auto text = lower(label);
  auto parts = mapped(words(text, label_punctuation),
                      [](auto part) { return part.substr(0, part.find_first_of("0123456789")); });
  const bool is_rtx =
      contains(words(text, label_punctuation), "rtx") && text.find_first_of("0123456789") == std::string::npos;
  std::vector<GpuKind> gpus;
  for (const auto& model : gpu_models()) {
    const auto* generation = model.vendor == nvidia_id ? generation_of(model.capability) : nullptr;
    if (generation == nullptr || !model.machine.empty() || contains(gpus, model.capability, &GpuKind::capability))
      continue;
    const bool has_mig =
        model.name == "A100" || model.name == "H100" || model.name == "B200" || model.name == "RTX PRO 6000";
    const auto name = is_rtx && model.name.contains("RTX")                    ? "RTX"
                      : is_mig_type(label) && has_mig                         ? "MIG"
                      : contains(parts, lower(before(generation->name, " "))) ? generation->name
                                                                              : "";
    if (!name.empty()) gpus.push_back({.name = name, .vendor = nvidia_id, .capability = model.capability});
  }
  return gpus;
}

}  // namespace gpuready
