#include <utility>

#include "base/lists.hpp"
#include "model/placement.hpp"
#include "model/plugins.hpp"
#include "model/vendor.hpp"
#include "render/text.hpp"

namespace gpuready {
namespace {

// Each card is a box, and each tile a cell that holds the number of its device.
void write_picture(Layout& layout, const Case& seen, const std::vector<Device>& devices) {
  std::map<std::pair<const Vendor*, int>, Strings> cards;
  for (const auto& vendor : vendors()) {
    for (int number = 0; const auto& card : vendor.view(seen).cards) {
      if (card.tiles > 0) cards[{&vendor, number}].resize(static_cast<std::size_t>(card.tiles), "-");
      ++number;
    }
  }
  for (const auto& device : devices) {
    auto& cells = cards[{&vendor_named(device.vendor), device.card}];
    for (const auto tile : device.tiles) {
      cells.resize(std::max<std::size_t>(cells.size(), static_cast<std::size_t>(tile) + 1), "-");
      auto& cell = cells[static_cast<std::size_t>(tile)];
      cell = cell == "-" ? device.framework_name() : formatted("{}:..", before(cell, ":"));
    }
  }
  std::array<std::string, 4> lines;
  const auto flush = [&] {
    layout.blank_line();
    for (auto& line : lines) layout.paragraph("  ", std::exchange(line, {}));
  };
  for (const auto& [card, cells] : cards) {
    std::string edge = "+";
    std::string inside = "|";
    for (const auto& cell : cells) {
      edge += "-------+";
      inside += formatted("{:^7}|", cell);
    }
    if (!lines[1].empty() && lines[1].size() + edge.size() + 2 > page_columns) flush();
    lines[0] += formatted("{:<{}} ", formatted("{} {}", card.first->card_noun, card.second), edge.size());
    lines[1] += edge + " ";
    lines[2] += inside + " ";
    lines[3] += edge + " ";
  }
  if (!cards.empty()) flush();
}

Strings row_of(const Case& seen, const Device& device, bool is_imagined) {
  const auto* locality = locality_of(seen, device);
  Strings row{device.framework_name(), std::to_string(device.card), ranges_text(device.tiles)};
  if (is_imagined) return row;
  append(row, Strings{device.address ? device.address->text() : "?",
                      locality != nullptr ? ranges_text(locality->numa_nodes) : "?",
                      locality != nullptr ? ranges_text(locality->cores) : "?"});
  std::string_view name = device.name;
  for (const auto brand : words(vendor_named(device.vendor).brands, "|"))
    name.remove_prefix(name.starts_with(brand) ? brand.size() : 0);
  row.emplace_back(name.substr(0, 16));
  return row;
}

std::string rank_line(const Case& seen, const Rank& rank, const std::vector<Device>& devices) {
  auto line = formatted("rank {}  {}  local {}", rank.global, seen.node.host ? seen.node.host->name : "", rank.local);
  for (const auto& device : own_devices(devices, seen.job)) {
    const auto row = row_of(seen, device, false);
    line +=
        formatted("  {} of {}  card {} tile {}  {}  NUMA {}", row[0], devices.size(), row[1], row[2], row[3], row[4]);
  }
  if (devices.empty()) line += "  no device";
  return printable(line + "  cores " + (seen.node.limits ? ranges_text(seen.node.limits->affinity) : "?")) + "\n";
}

}  // namespace

std::string map_text(const Case& seen, const Report& report, TextOptions options) {
  const auto& devices = report.devices;
  const bool is_imagined = !seen.node.host;
  Layout layout(options.colour);
  const auto rank = seen.job.rank;
  if (rank && !is_imagined && seen.question.ranks == 0) {
    write_findings(layout,
                   filtered(report.findings, [](const Finding& finding) { return finding.status >= Status::warn; }),
                   false);
    return rank_line(seen, *rank, devices) + layout.text();
  }
  const auto* kind =
      devices.empty() || devices.front().confirmed || is_imagined ? "" : ", as far as can be told without their driver";
  layout.paragraph("", formatted("{}: {}{}", is_imagined ? "A model of a node" : seen.node.host->name,
                                 counted(devices.size(), "device"), kind));
  std::vector<Strings> rows{{"device", "card", "tile"}};
  if (!is_imagined) append(rows.front(), Strings{"PCI", "NUMA", "near cores", "name"});
  if (seen.question.ranks > 0) rows.front().insert(rows.front().begin() + 1, "ranks");
  for (const auto& device : devices) {
    const auto ranks = ranks_on(device, devices, seen.question.ranks);
    auto& row = rows.emplace_back(row_of(seen, device, is_imagined));
    if (seen.question.ranks > 0) row.insert(row.begin() + 1, ranks.empty() ? "-" : ranges_text(ranks));
  }
  if (!devices.empty()) layout.table(rows, 1);
  write_picture(layout, seen, devices);
  write_findings(layout, report.findings, options.verbose);
  return std::string(trim(layout.text())) + "\n";
}

}  // namespace gpuready
