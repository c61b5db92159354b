// What the names that sites give their GPUs may mean.
#pragma once

#include "model/destination.hpp"

namespace gpuready {

// Every GPU that a label may mean: a model ("Tesla V100-SXM2"), a capability, a generation ("ampere"), a family
// ("RTX"), a MIG profile, or a whole GRES ("gpu:a100:2").
std::vector<GpuKind> gpus_named(std::string_view label, const SiteSettings& site = {});

struct Identity {
  std::vector<GpuKind> models;
  // The feature that told, if the type alone did not.
  std::string feature;
  std::optional<Version> driver;
};

// From the configuration, else the type, else the features, else the partition's name.
Identity identify_gpu(std::string_view type, const Strings& features, const std::string& partition,
                      const SiteSettings& site);

bool is_mig_type(std::string_view type);

inline constexpr std::string_view label_punctuation = " _-.:/()";

// A number such as 12.4, which is no GPU's capability.
bool is_toolkit_release(std::string_view label);

}  // namespace gpuready
