#include "python/conflicts.hpp"

#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "model/package_notes.hpp"
#include "python/usage.hpp"

namespace gpuready {
namespace {

bool is_outside(const Distribution& distribution) {
  return distribution.folder != nullptr && (distribution.folder->source == FolderSource::user_site ||
                                            distribution.folder->source == FolderSource::pythonpath);
}

// Tools that install packages, and that no job imports.
bool is_installer(std::string_view name) {
  return name == "pip" || name == "setuptools" || name == "wheel" || name == "uv";
}

// Two builds of PyTorch can share a version, and differ only in what version.py says.
std::string full_version(Files& files, const Distribution& distribution) {
  if (!distribution.name.starts_with("torch")) return distribution.version;
  const auto text = files.text(formatted("{}/{}/version.py", distribution.folder->path, distribution.name));
  const auto quoted = words(keyed_value(text, "__version__", '=').value_or(""), "'\"");
  return quoted.empty() ? distribution.version : std::string(quoted.front());
}

void find_broken_requirements(const Inventory& inventory, std::vector<Shadow>& shadows) {
  const auto& all = inventory.distributions();
  std::vector<std::vector<Requirement>> requirements(all.size());
  in_parallel(all.size(), [&](std::size_t index) {
    if (inventory.distribution(all[index].name) == &all[index])
      requirements[index] = inventory.requirements(all[index]);
  });
  for (std::size_t index = 0; index < all.size(); ++index) {
    for (const auto& requirement : requirements[index]) {
      auto* shadow = find_by(shadows, requirement.name, &Shadow::name);
      if (shadow == nullptr || requirement.is_conditional || requirement.allows(shadow->version)) continue;
      if (shadow->breaks.empty() && requirement.allows(shadow->hidden_version)) {
        shadow->breaks = formatted("{} {} needs {}{}", all[index].name, all[index].version, requirement.name,
                                   requirement.specifiers);
      }
    }
  }
}

// "faiss" for faiss-gpu-cu12, and nothing for a name that is no GPU build's.
std::string_view without_gpu_mark(std::string_view name) {
  for (const auto* mark : {"-gpu", "-cuda", "-cu1", "-rocm"}) {
    if (name.contains(mark)) return before(name, mark);
  }
  return "";
}

// A CPU build that shares a GPU build's folder may have none of its native files' names.
void add_cpu_twins(const Inventory& inventory, std::vector<Overlap>& overlaps) {
  for (const auto& gpu : inventory.distributions()) {
    const std::string base(without_gpu_mark(gpu.name));
    for (const auto& name : base.empty() ? Strings{gpu.name + "-cpu"} : Strings{base, base + "-cpu"}) {
      const auto* cpu = inventory.distribution(name);
      if (cpu == nullptr || cpu->folder != gpu.folder || cpu->natives.empty()) continue;
      const auto shared = std::ranges::find_first_of(gpu.packages, cpu->packages);
      if (shared == gpu.packages.end()) continue;
      auto* known = find_by(
          overlaps, true, [&](const Overlap& one) { return one.winner == cpu->pinned() && one.loser == gpu.pinned(); });
      if (known == nullptr && inventory.changed_files(gpu) > inventory.changed_files(*cpu))
        known = &overlaps.emplace_back(
            Overlap{formatted("{}/{}/__init__.py", gpu.folder->path, *shared), cpu->pinned(), gpu.pinned(), true});
      if (known != nullptr) known->is_cpu_twin = known->is_winner_known;
    }
  }
}

}  // namespace

std::vector<Shadow> find_shadows(Files& files, const Inventory& inventory) {
  std::vector<Shadow> shadows;
  for (const auto& hidden : inventory.distributions()) {
    if (hidden.metadata.empty() || hidden.folder->source != FolderSource::environment || is_installer(hidden.name))
      continue;
    const auto& winner = *inventory.distribution(hidden.name);
    if (!is_outside(winner)) continue;
    Shadow shadow{.name = winner.name,
                  .version = full_version(files, winner),
                  .folder = winner.folder->path,
                  .source = winner.folder->source == FolderSource::user_site ? "user-site" : "PYTHONPATH",
                  .hidden_version = full_version(files, hidden)};
    if (shadow.version != shadow.hidden_version && !shadow.version.empty()) shadows.push_back(std::move(shadow));
  }
  // A script that is named after a framework.
  for (const auto& folder : inventory.import_path().folders) {
    for (const std::string name : {"torch", "tensorflow", "jax", "cupy", "numba", "numpy"}) {
      const auto* hidden = inventory.distribution(name);
      if (folder.source != FolderSource::pythonpath || !folder.has(name + ".py") || hidden == nullptr ||
          hidden->folder <= &folder)
        continue;
      shadows.push_back(
          {name, formatted("as the file {}.py", name), folder.path, "PYTHONPATH", hidden->version, "Rename that file"});
    }
  }
  if (!shadows.empty()) find_broken_requirements(inventory, shadows);
  return shadows;
}

std::vector<LostPackage> find_lost_packages(const Inventory& inventory, const Strings& frameworks) {
  std::vector<LostPackage> lost;
  for (const auto& distribution : inventory.distributions()) {
    // Those with native files are told of where they are read.
    if (is_purged(distribution) && distribution.natives.empty() &&
        inventory.distribution(distribution.name) == &distribution && !contains(frameworks, distribution.name))
      lost.push_back({distribution.pinned()});
  }
  return lost;
}

std::vector<BrokenPin> find_broken_pins(const Inventory& inventory, const Distribution& distribution) {
  std::vector<BrokenPin> pins;
  for (const auto& name : notes_on(distribution.name).strict_pins) {
    const auto* installed = inventory.distribution(name);
    const auto* pin = find_by(inventory.requirements(distribution), true,
                              [&](const Requirement& one) { return one.name == name && !one.is_extra; });
    if (installed != nullptr && pin != nullptr && !pin->allows(installed->version))
      pins.push_back({distribution.name, name + pin->specifiers, installed->version});
  }
  return pins;
}

std::vector<Overlap> find_overlaps(Files& files, const Inventory& inventory) {
  std::vector<Overlap> overlaps;
  for (const auto& first : inventory.distributions()) {
    for (const auto& native : first.natives) {
      for (const auto& [second, twin] : inventory.natives_named(name_of(native.path))) {
        // The same content under two names harms nothing.
        if (second <= &first || twin->path != native.path || twin->recorded_bytes == native.recorded_bytes) continue;
        const auto info = files.info(native.path);
        if (!info) continue;
        const bool first_won = native.recorded_bytes == info->size_bytes;
        Overlap overlap{.file = native.path,
                        .winner = (first_won ? first : *second).pinned(),
                        .loser = (first_won ? *second : first).pinned(),
                        .is_winner_known = first_won || twin->recorded_bytes == info->size_bytes};
        const auto same_pair = [&](const Overlap& known) {
          return std::minmax(known.winner, known.loser) == std::minmax(overlap.winner, overlap.loser);
        };
        if (std::ranges::none_of(overlaps, same_pair)) overlaps.push_back(std::move(overlap));
      }
    }
  }
  add_cpu_twins(inventory, overlaps);
  return overlaps;
}

}  // namespace gpuready
