#include "facts/device_code.hpp"

#include "base/lists.hpp"

namespace gpuready {

std::string CodeEntry::text() const {
  constexpr std::array prefixes{"sm", "compute", "lto", "unknown"};
  constexpr std::array suffixes{"", "a", "f"};
  return formatted("{}_{}{}", prefixes.at(static_cast<std::size_t>(kind)), capability.number,
                   suffixes.at(static_cast<std::size_t>(scope)));
}

Strings DeviceCode::architectures() const {
  std::vector<CodeEntry> entries;
  for (const auto& group : groups) append(entries, group.entries);
  std::ranges::sort(entries);
  Strings names;
  for (const auto& entry : entries) {
    if (entry.kind != CodeKind::unknown) add_once(names, entry.text());
  }
  for (const auto& bundle : bundles) {
    for (const auto& target : bundle.architectures) add_once(names, before(target, ":"));
  }
  append(names, sycl_architectures);
  return names;
}

std::uint64_t DeviceCode::parts() const {
  std::uint64_t total = 0;
  for (const auto& group : groups) total += group.parts;
  return total;
}

void DeviceCode::add(CodeGroup group) {
  auto same = std::ranges::find(groups, group.entries, &CodeGroup::entries);
  if (same == groups.end()) {
    same = groups.insert(same, std::move(group));
  } else {
    same->parts += group.parts;
    same->bytes += group.bytes;
  }
  // The entries break ties, so that the order never depends on which thread finished first.
  const auto rank = [](const CodeGroup& ranked) { return std::tie(ranked.bytes, ranked.entries); };
  for (; same != groups.begin() && rank(*same) > rank(*(same - 1)); --same) std::iter_swap(same, same - 1);
}

void DeviceCode::add(Bundle bundle) {
  auto* same = find_by(bundles, bundle.architectures, &Bundle::architectures);
  if (same != nullptr) {
    same->count += bundle.count;
  } else if (bundles.size() < 4096) {
    bundles.push_back(std::move(bundle));
  } else {
    incomplete = "it has more than the limit of 4096 different sets of targets";
  }
}

void DeviceCode::add(const DeviceCode& other) {
  for (const auto& bundle : other.bundles) add(bundle);
  for (const auto& target : other.sycl_architectures) add_once(sycl_architectures, target);
  for (const auto& group : other.groups) add(group);
  stubs += other.stubs;
  built_with = std::max(built_with, other.built_with);
  if (!incomplete) incomplete = other.incomplete;
  sampled = sampled || other.sampled;
}

}  // namespace gpuready
