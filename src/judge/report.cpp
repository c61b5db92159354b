#include "judge/report.hpp"

namespace gpuready {

Status Report::status() const {
  Status worst = Status::pass;
  for (const auto& finding : findings) worst = std::max(worst, finding.status);
  return worst;
}

ExitCode Report::exit_code(bool strict) const {
  if (has_code(findings, "input-unreadable")) return ExitCode::bad_call;
  if (std::ranges::any_of(findings, &Finding::is_node_fault)) return ExitCode::node_fault;
  return status() == Status::fail || (strict && status() != Status::pass) ? ExitCode::will_fail : ExitCode::fine;
}

void Report::absorb(const Report& other) {
  append(findings, other.findings);
  std::ranges::stable_sort(findings, std::greater{}, &Finding::status);
  const auto cells_for = [&](const Column& column) {
    return mapped(destination.gpus, [&](const GpuKind& gpu) {
      const auto* same = find_by(other.destination.gpus, gpu.name, &GpuKind::name);
      return same == nullptr ? Cell::unknown : column.cells.at(same - other.destination.gpus.data());
    });
  };
  for (const auto& column : other.columns) columns.push_back({column.package, cells_for(column)});
  for (const auto& offer : other.destination.offers) {
    auto* own = find_by(destination.offers, true, [&](const Offer& one) {
      return std::tie(one.partition, one.type, one.feature) == std::tie(offer.partition, offer.type, offer.feature);
    });
    if (own == nullptr) {
      destination.offers.push_back(offer);
      continue;
    }
    if (own->runs != false && offer.runs != true) own->runs = offer.runs;
    for (const auto& [package, cell] : offer.cells) {
      auto& kept = own->cells.try_emplace(package, cell).first->second;
      kept = std::max(kept, cell);
    }
  }
}

}  // namespace gpuready
