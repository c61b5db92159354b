#include "model/code_fit.hpp"

#include <algorithm>

namespace gpuready {
namespace {

// Supported GPUs had 9.4% or more of each library checked, and stray targets 0.4%. A sample is coarser.
constexpr double least_share = 0.05;
constexpr double least_sampled_share = 0.03;

// Thor was 10.1 until CUDA 13 made it 11.0.
Capability renamed(Capability capability) { return capability.number == 101 ? Capability{110} : capability; }

bool is_integrated(Capability capability) {
  const auto* generation = generation_of(capability);
  return generation != nullptr && generation->integrated;
}

// Nothing where NVIDIA's tools and PyTorch disagree.
std::optional<bool> suits(const CodeEntry& entry, Capability device, const std::optional<Version>& toolkit) {
  const auto target = renamed(entry.capability);
  const auto gpu = renamed(device);
  if (target == gpu) return true;
  if (entry.scope == CodeScope::specific || target > gpu) return false;
  if (entry.kind == CodeKind::ptx && entry.scope == CodeScope::plain) return true;
  if (target.major() != gpu.major()) return false;
  if (entry.kind == CodeKind::ptx || !(is_integrated(target) || is_integrated(gpu))) return true;
  if (gpu.major() != 8 || toolkit < Version(13, 2)) return false;
  return is_integrated(target) ? std::nullopt : std::optional(true);
}

struct Choice {
  Fit fit = Fit::none;
  const CodeEntry* entry = nullptr;
  int error = 209;
};

// The driver's choice: the closest cubin, or else the closest PTX.
Choice choose(const CodeGroup& group, Capability gpu, const CudaDriver& driver, const std::optional<Version>& toolkit) {
  Choice best;
  for (const auto& entry : group.entries) {
    if (entry.kind == CodeKind::lto || (entry.kind == CodeKind::cubin && driver.ignores_cubins)) continue;
    const auto fits = entry.kind == CodeKind::unknown ? std::nullopt : suits(entry, gpu, toolkit);
    if (fits == false) continue;
    Choice choice{.fit = entry.kind == CodeKind::cubin ? Fit::native : Fit::jit, .entry = &entry, .error = 0};
    if (entry.kind == CodeKind::ptx) choice.error = driver.compiles_isa(entry.isa) ? driver.jit_error : 222;
    if (entry.zstd && driver.cuda && *driver.cuda < Version(12, 4)) choice.error = 200;
    if (choice.error != 0) choice.fit = Fit::none;
    if (!fits) choice.fit = Fit::unknown;
    // Entries are sorted, so among equals the last is the closest.
    if (choice.fit <= best.fit) best = choice;
  }
  return best;
}

// Kernels written for one architecture, such as Hopper's sm_90a, are launched only there.
bool is_for_other_gpus(const CodeGroup& group) {
  return std::ranges::all_of(group.entries, [](const CodeEntry& entry) { return entry.scope != CodeScope::plain; });
}

std::optional<Version> driver_for(const CodeEntry& entry) {
  const auto* release = entry.kind == CodeKind::ptx ? release_for_isa(entry.isa) : nullptr;
  const int branch = std::max(release != nullptr ? release->driver : 0, entry.zstd ? 550 : 0);
  return branch == 0 ? std::nullopt : std::optional(Version(branch));
}

struct Tally {
  std::map<Fit, std::uint64_t> parts;
  std::map<Fit, std::uint64_t> bytes;
  std::uint64_t all_bytes = 0;
};

Fit weigh(Tally& tally, Weighing weighing, bool sampled) {
  const auto has = [&](Fit fit) { return tally.parts[fit] > 0; };
  if (weighing == Weighing::share_of_bytes) {
    const auto least = static_cast<double>(tally.all_bytes) * (sampled ? least_sampled_share : least_share);
    for (const auto fit : {Fit::native, Fit::jit, Fit::unknown}) {
      if (static_cast<double>(tally.bytes[fit]) >= least) return fit;
    }
    return Fit::none;
  }
  const bool some_run = has(Fit::native) || has(Fit::jit);
  if (has(Fit::none) && (some_run || has(Fit::unknown))) return Fit::partial;
  if (has(Fit::unknown)) return Fit::unknown;
  if (!some_run) return Fit::none;
  return has(Fit::jit) && !(weighing == Weighing::chosen_kernels && has(Fit::native)) ? Fit::jit : Fit::native;
}

}  // namespace

CodeFit fit_code(const DeviceCode& code, Capability gpu, const CudaDriver& driver, Weighing weighing) {
  CodeFit result;
  Tally tally;
  const auto toolkit = toolkit_of(code);
  const auto is_native = [&](const CodeGroup& group) { return choose(group, gpu, driver, toolkit).fit == Fit::native; };
  const bool chooses = weighing == Weighing::chosen_kernels && std::ranges::any_of(code.groups, is_native);
  for (const auto& group : code.groups) {
    // LTO-IR is input for a later link, not something to run.
    if (std::ranges::all_of(group.entries, [](const auto& entry) { return entry.kind == CodeKind::lto; })) continue;
    const auto choice = choose(group, gpu, driver, toolkit);
    result.parts += group.parts;
    tally.all_bytes += group.bytes;
    if (choice.fit == Fit::none && choice.entry == nullptr && (chooses || is_for_other_gpus(group))) continue;
    tally.parts[choice.fit] += group.parts;
    tally.bytes[choice.fit] += group.bytes;
    if (choice.fit == Fit::none && result.error == 0) {
      result.error = choice.error;
      if (choice.entry != nullptr) result.refused = *choice.entry;
    }
    if (choice.fit != Fit::native && choice.fit != Fit::jit) continue;
    if (!result.chosen) result.chosen = *choice.entry;
    if (weighing != Weighing::share_of_bytes || choice.fit == Fit::native) {
      result.needs_driver = std::max(result.needs_driver, driver_for(*choice.entry));
    }
  }
  if (result.parts > 0) result.fit = weigh(tally, weighing, code.sampled);
  if ((code.incomplete && result.fit != Fit::partial) || (result.parts == 0 && !code.groups.empty()))
    result.fit = Fit::unknown;
  result.by_jit = tally.parts[Fit::jit];
  result.unusable = tally.parts[Fit::none];
  if (result.fit == Fit::none && result.error == 0) result.error = 209;
  return result;
}

std::optional<Version> toolkit_of(const DeviceCode& code) {
  if (code.built_with) return code.built_with;
  int isa = 0;
  for (const auto& group : code.groups) {
    for (const auto& entry : group.entries) isa = std::max(isa, entry.isa);
  }
  const auto* release = isa < cuda_table().releases.front().isa ? nullptr : release_for_isa(isa);
  return release == nullptr ? std::nullopt : std::optional(release->cuda);
}

std::optional<CodeEntry> parse_architecture(std::string_view text) {
  CodeEntry entry{.kind = text.starts_with("compute_") ? CodeKind::ptx : CodeKind::cubin};
  if (text.ends_with('a')) entry.scope = CodeScope::specific;
  if (text.ends_with('f')) entry.scope = CodeScope::family;
  if (entry.scope != CodeScope::plain) text.remove_suffix(1);
  const auto capability = Capability::parse(after(text, "_"));
  if (!capability) return std::nullopt;
  entry.capability = *capability;
  return entry;
}

}  // namespace gpuready
