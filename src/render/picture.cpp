// The node's devices by card, tile and NUMA node.
#include "base/lists.hpp"
#include "model/placement.hpp"
#include "model/plugins.hpp"
#include "model/vendor.hpp"
#include "render/sheet.hpp"

namespace gpuready {
namespace {

Status status_of(const Device& device, const Report& report) {
  std::optional<Status> worst;
  const auto label = device.trial_label();
  for (const auto& finding : report.findings) {
    if (finding.subject == label || finding.subject.starts_with(label + " ("))
      worst = std::max(worst.value_or(finding.status), finding.status);
  }
  return worst.value_or(Status::not_checked);
}

std::size_t tiles_of(const Case& seen, const Device& device) {
  const auto cards = vendor_named(device.vendor).view(seen).cards;
  const auto* card = find_by(cards, device.address, &Card::address);
  return static_cast<std::size_t>(card != nullptr ? std::max(card->tiles, 1) : 1);
}

}  // namespace

std::vector<PicturedDomain> picture_of(const Case& seen, const Report& report) {
  std::map<std::vector<int>, PicturedDomain> domains;
  for (const auto& device : report.devices) {
    const auto* locality = locality_of(seen, device);
    auto& domain = domains[locality != nullptr ? locality->numa_nodes : std::vector<int>{}];
    domain.title = locality != nullptr ? formatted("NUMA node {}, cores {}", ranges_text(locality->numa_nodes),
                                                   ranges_text(locality->cores))
                                       : "NUMA node unknown";
    const auto title = formatted("Card {}: {}", device.card, device.name);
    auto* card = find_by(domain.cards, title, &PicturedCard::title);
    if (card == nullptr)
      card = &domain.cards.emplace_back(title, device.address ? device.address->text() : "",
                                        Strings(tiles_of(seen, device)), Status::pass);
    card->status = std::max(card->status, status_of(device, report));
    for (const std::size_t tile : device.tiles) {
      card->tiles.resize(std::max(card->tiles.size(), tile + 1));
      card->tiles[tile] = device.label();
    }
  }
  return mapped(domains, [](const auto& entry) { return entry.second; });
}

}  // namespace gpuready
