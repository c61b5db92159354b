#include <utility>

#include "base/lists.hpp"
#include "model/placement.hpp"
#include "render/text.hpp"

namespace gpuready {
namespace {

std::string framework_name(const Device& device) {
  return formatted("{}:{}", names_of(device.vendor).torch_device, device.index);
}

// Each card is a box, and each tile a cell that holds the number of its device.
void write_picture(Layout& layout, const Snapshot& snapshot, const std::vector<Device>& devices) {
  std::map<std::pair<Vendor, int>, Strings> cards;
  if (const auto& intel = snapshot.node.level_zero) {
    for (const auto& card : intel->cards)
      cards[{Vendor::intel, static_cast<int>(&card - intel->cards.data())}].resize(
          static_cast<std::size_t>(card.tiles.value_or(1)), "-");
  }
  for (const auto& device : devices) {
    auto& cells = cards[{device.vendor, device.card}];
    for (const auto tile : device.tiles) {
      cells.resize(std::max<std::size_t>(cells.size(), static_cast<std::size_t>(tile) + 1), "-");
      auto& cell = cells[static_cast<std::size_t>(tile)];
      cell = cell == "-" ? framework_name(device) : formatted("{}:..", before(cell, ":"));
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
    lines[0] += formatted("{:<{}} ", formatted("{} {}", card.first == Vendor::habana ? "module" : "card", card.second),
                          edge.size());
    lines[1] += edge + " ";
    lines[2] += inside + " ";
    lines[3] += edge + " ";
  }
  if (!cards.empty()) flush();
}

Strings row_of(const Snapshot& snapshot, const Device& device, bool is_imagined) {
  const auto* locality = locality_of(snapshot, device);
  Strings row{framework_name(device), std::to_string(device.card), ranges_text(device.tiles)};
  if (is_imagined) return row;
  append(row, Strings{device.address ? device.address->text() : "?",
                      locality != nullptr ? ranges_text(locality->numa_nodes) : "?",
                      locality != nullptr ? ranges_text(locality->cores) : "?"});
  std::string_view name = device.name;
  for (const std::string_view brand : {"NVIDIA ", "AMD ", "Intel(R) ", "Data Center GPU "})
    name.remove_prefix(name.starts_with(brand) ? brand.size() : 0);
  row.emplace_back(name.substr(0, 16));
  return row;
}

std::string rank_line(const Snapshot& snapshot, const Rank& rank, const std::vector<Device>& devices) {
  auto line =
      formatted("rank {}  {}  local {}", rank.global, snapshot.node.host ? snapshot.node.host->name : "", rank.local);
  for (const auto& device : own_devices(devices, snapshot.context.variables)) {
    const auto row = row_of(snapshot, device, false);
    line +=
        formatted("  {} of {}  card {} tile {}  {}  NUMA {}", row[0], devices.size(), row[1], row[2], row[3], row[4]);
  }
  if (devices.empty()) line += "  no device";
  return printable(line + "  cores " +
                   (snapshot.context.limits ? ranges_text(snapshot.context.limits->affinity) : "?")) +
         "\n";
}

}  // namespace

std::string map_text(const Snapshot& snapshot, const Question& question, const Report& report, TextOptions options) {
  const auto& devices = report.devices;
  const bool is_imagined = !snapshot.node.host;
  Layout layout(options.colour);
  const auto rank = rank_of(snapshot.context.variables);
  if (rank && !is_imagined && question.ranks == 0) {
    write_findings(layout,
                   filtered(report.findings, [](const Finding& finding) { return finding.status >= Status::warn; }),
                   false);
    return rank_line(snapshot, *rank, devices) + layout.text();
  }
  const auto* kind =
      devices.empty() || devices.front().confirmed || is_imagined ? "" : ", as far as can be told without their driver";
  layout.paragraph("", formatted("{}: {}{}", is_imagined ? "A model of an Intel Max node" : snapshot.node.host->name,
                                 counted(devices.size(), "device"), kind));
  std::vector<Strings> rows{{"device", "card", "tile"}};
  if (!is_imagined) append(rows.front(), Strings{"PCI", "NUMA", "near cores", "name"});
  if (question.ranks > 0) rows.front().insert(rows.front().begin() + 1, "ranks");
  for (const auto& device : devices) {
    const auto ranks = ranks_on(device, devices, question.ranks);
    auto& row = rows.emplace_back(row_of(snapshot, device, is_imagined));
    if (question.ranks > 0) row.insert(row.begin() + 1, ranks.empty() ? "-" : ranges_text(ranks));
  }
  if (!devices.empty()) layout.table(rows, 1);
  write_picture(layout, snapshot, devices);
  write_findings(layout, report.findings, options.verbose);
  return std::string(trim(layout.text())) + "\n";
}

}  // namespace gpuready
