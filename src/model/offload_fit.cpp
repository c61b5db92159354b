#include "model/offload_fit.hpp"

#include "base/lists.hpp"

namespace gpuready {
namespace {

bool covers(std::string_view target, const std::string& processor) {
  const std::map<std::string_view, std::string_view> families{
      {"gfx9-generic", "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"},
      {"gfx9-4-generic", "gfx942 gfx950"},
      {"gfx10-1-generic", "gfx101"},
      {"gfx10-3-generic", "gfx103"},
      {"gfx11-generic", "gfx110 gfx115"},
      {"gfx12-generic", "gfx120"}};
  const auto family = families.find(target);
  if (family == families.end()) return target == processor;
  return std::ranges::any_of(words(family->second),
                             [&](std::string_view start) { return processor.starts_with(start); });
}

}  // namespace

Fit fit_bundles(const DeviceCode& code, const std::string& processor, bool xnack) {
  if (code.incomplete || (processor.empty() && !code.bundles.empty())) return Fit::unknown;
  std::vector<Fit> fits;
  for (const auto& bundle : code.bundles) {
    // Whether ECC is on cannot be told from sysfs, so sramecc is not compared.
    const auto suits = [&](const std::string& target) {
      return covers(before(target, ":"), processor) && !target.contains(xnack ? "xnack-" : "xnack+");
    };
    fits.push_back(std::ranges::any_of(bundle.architectures, suits) ? Fit::native
                   : contains(bundle.architectures, "amdgcnspirv")  ? Fit::jit
                                                                    : Fit::none);
  }
  if (fits.empty()) return Fit::no_code;
  const auto [best, worst] = std::ranges::minmax(fits);
  return worst == Fit::none && best != Fit::none ? Fit::partial : worst;
}

Fit fit_sycl(const DeviceCode& code, const std::string& ip_version) {
  const auto& targets = code.sycl_architectures;
  if (targets.empty()) return Fit::no_code;
  if (contains(targets, "spir64") || contains(targets, "intel_" + ip_version) ||
      (ip_version == "12.60" && contains(targets, "intel_pvc")))
    return Fit::native;
  const auto is_numbered = [](const std::string& target) {
    return Version::parse(after(target, "intel_")).has_value();
  };
  return !ip_version.empty() && std::ranges::all_of(targets, is_numbered) ? Fit::none : Fit::unknown;
}

}  // namespace gpuready
