#include "model/gpu_labels.hpp"

#include <span>

#include "base/lists.hpp"
#include "model/plugins.hpp"
#include "model/vendor.hpp"

namespace gpuready {
namespace {

using Gpus = std::vector<GpuKind>;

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

Gpus models_in(std::string_view label) {
  const auto text = lower(label);
  const auto parts = words(text, label_punctuation);
  Gpus gpus;
  std::size_t longest = 1;
  for (const auto& model : gpu_models()) {
    const auto length = match_length(model, parts);
    if (length > longest) gpus.clear();
    longest = std::max(longest, length);
    if (length == longest) gpus.push_back(gpu_of(model));
  }
  return gpus;
}

Gpus ask_vendors(Gpus (*Vendor::*read)(std::string_view), std::string_view label) {
  Gpus gpus;
  for (const auto& vendor : vendors()) {
    if (vendor.*read != nullptr && gpus.empty()) gpus = (vendor.*read)(label);
  }
  return gpus;
}

Gpus architecture_in(std::string_view label) { return ask_vendors(&Vendor::architecture_in, label); }

Gpus family_in(std::string_view label) { return ask_vendors(&Vendor::family_in, label); }

const Hardware* configured(const std::map<std::string, Hardware>& table, const std::string& key) {
  const auto found = table.find(key);
  return found == table.end() ? nullptr : &found->second;
}

Gpus gpus_of(const Hardware& hardware) {
  Gpus gpus;
  for (const auto& name : hardware.gpus) append(gpus, gpus_named(name));
  return gpus;
}

// Keeps what a feature agrees with, or takes its word if nothing was known.
void narrow(Identity& identity, const Strings& features, Gpus (*read)(std::string_view)) {
  Gpus told;
  Strings tellers;
  for (const auto& feature : features) {
    // Processors have model numbers too.
    if (lower(feature).contains("cpu") || parse_number(feature)) continue;
    auto gpus = read(feature);
    if (!identity.models.empty())
      std::erase_if(gpus, [&](const GpuKind& gpu) { return !contains(identity.models, gpu.kind(), &GpuKind::kind); });
    if (gpus.empty() || gpus.size() == identity.models.size()) continue;
    tellers.push_back(feature);
    for (auto& gpu : gpus) {
      if (read != models_in && !identity.models.empty()) gpu = *find_by(identity.models, gpu.kind(), &GpuKind::kind);
      if (!contains(told, gpu.text(), &GpuKind::text)) told.push_back(gpu);
    }
  }
  if (told.empty() || identity.models.size() == 1) return;
  identity.models = told;
  identity.feature = tellers.front();
}

}  // namespace

bool is_mig_type(std::string_view type) {
  const auto place = type.find("g.");
  return place != std::string_view::npos && place > 0 && is_digit(type[place - 1]) && type.substr(place).contains("gb");
}

Gpus gpus_named(std::string_view label, const SiteSettings& site) {
  auto text = lower(trim(label));
  if (text.starts_with("gpu:") || text.starts_with("shard:")) text = std::string(after(text, ":"));
  if (parse_number(after(before(text, "("), ":"))) text = std::string(before(text, ":"));
  if (const auto* hardware = configured(site.labels, text); hardware != nullptr && !hardware->gpus.empty())
    return gpus_of(*hardware);
  if (const auto capability = Capability::parse(text); capability && (text.contains('.') || capability->number < 200))
    return {{.vendor = usual_vendor().id, .capability = *capability}};
  for (const auto read : {architecture_in, models_in, family_in}) {
    if (auto gpus = read(text); !gpus.empty()) return gpus;
  }
  return {};
}

Identity identify_gpu(std::string_view type, const Strings& features, const std::string& partition,
                      const SiteSettings& site) {
  Identity identity;
  const auto take = [&](const Hardware* hardware, const std::string& feature) {
    if (hardware == nullptr) return;
    if (!identity.driver) identity.driver = hardware->driver;
    if (identity.models.empty() && !hardware->gpus.empty()) identity = {gpus_of(*hardware), feature, identity.driver};
  };
  take(configured(site.labels, lower(type)), "");
  auto by_type = models_in(type);
  if (by_type.size() == 1 && identity.models.empty()) identity.models = by_type;
  for (const auto& feature : features) take(configured(site.labels, lower(feature)), feature);
  take(configured(site.partitions, partition), "");
  if (identity.models.empty()) {
    identity.models = by_type.empty() ? architecture_in(type) : by_type;
    if (identity.models.empty()) identity.models = family_in(type);
    for (const auto read : {models_in, architecture_in, family_in}) narrow(identity, features, read);
  }
  const auto* maker = type.empty() ? nullptr : find_by(vendors(), lower(type), &Vendor::chip);
  if (maker != nullptr && !configured(site.labels, lower(type))) {
    Identity exact;
    narrow(exact, features, models_in);
    if (exact.models.size() == 1 && exact.models.front().vendor == maker->id) identity.models = exact.models;
  }
  if (identity.models.empty() && !parse_number(partition)) identity.models = models_in(partition);
  const bool is_arm = std::ranges::any_of(
      features, [](const auto& feature) { return contains(std::array{"aarch64", "arm64", "grace"}, lower(feature)); });
  for (auto& gpu : identity.models) gpu.machine = is_arm ? "aarch64" : gpu.machine;
  return identity;
}

bool is_toolkit_release(std::string_view label) {
  const auto capability = Capability::parse(trim(label));
  if (!capability || contains(gpu_models(), *capability, &GpuModel::capability) ||
      contains(cuda_table().generations, *capability, &Generation::capability))
    return false;
  // A bare 12 would be read as capability 1.2.
  return capability->number < 20 ||
         (label.contains('.') && contains(cuda_table().releases, Version::parse(label), &CudaRelease::cuda));
}

}  // namespace gpuready
