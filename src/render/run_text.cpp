#include "base/lists.hpp"
#include "model/plugins.hpp"
#include "model/records.hpp"
#include "model/vendor.hpp"
#include "render/text.hpp"

namespace gpuready {
namespace {

constexpr const char* stopped_by_strict = "the command was not started, because of --strict";

std::string matmul_text(const Case& seen, const Report& report) {
  const auto proved =
      static_cast<std::size_t>(std::ranges::count(report.findings, Code("matmul-exact"), &Finding::code));
  if (proved == 0 || seen.node.trials.contains("cpu") || report.status() == Status::fail) return "";
  const auto* vendor = find_by(
      vendors(), true, [&](const Vendor& one) { return !one.unit.empty() && seen.node.trials.contains(one.name); });
  if (vendor == nullptr) return "matmul exact on " + counted(proved, "device");
  int used = 0;
  int units = 0;
  for (const auto& trial : seen.node.trials.at(vendor->name)) {
    units += trial.units;
    if (!trial.results.empty()) used += std::ranges::min(mapped(trial.results, &MatmulResult::units_used));
  }
  return formatted("matmul exact on {} of {} {}s", used, units, vendor->unit);
}

}  // namespace

std::string ticket_text(const Case& seen, const Report& report) {
  if (report.exit_code(false) != ExitCode::node_fault) return "";
  const auto node = node_record(seen);

  auto text = formatted("Node {}{} failed gpuready's check at {}.", node.name,
                        seen.job.exists() ? formatted(" (job {})", seen.job.id) : "", node.taken);
  for (const auto& finding : report.findings) {
    if (finding.is_node_fault())
      text += formatted(" {}: {}. {}", finding.code, finding.headline(), join(finding.evidence, " "));
  }
  return formatted("{} It runs {}, kernel {}{}.", trim(text), node.system, node.kernel,
                   drivers_text(node).empty() ? "" : ", driver " + drivers_text(node));
}

std::string unchecked_run_text(const Finding& trouble, bool is_strict) {
  return printable(formatted("gpuready {}  {}  {}", label_of(trouble.status).first, trouble.summary,
                             is_strict ? stopped_by_strict : "the command is started all the same")) +
         "\n";
}

std::string run_text(const Case& seen, const Report& report, const Findings& untold, RunOutcome outcome,
                     TextOptions options) {
  const auto node = node_record(seen);
  Strings parts{formatted("gpuready {}", label_of(report.status()).first), node.name, gpus_text(node)};
  if (!node.gpus.empty() && !drivers_text(node).empty()) parts.back() += ", driver " + drivers_text(node);
  for (const auto* software : seen.software()) {
    for (const auto& package : software->packages) {
      if (package.role == Role::framework || !software->environment)
        parts.emplace_back(trim(package.name + " " + package.version));
    }
  }
  parts.push_back(report.status() == Status::fail ? "the command was not started" : matmul_text(seen, report));
  if (report.exit_code(outcome.is_strict) != report.exit_code(false)) parts.back() = stopped_by_strict;
  parts.push_back(formatted("{:.1f} s", outcome.seconds));
  std::erase(parts, "");
  Layout layout(options.colour);
  write_findings(layout, untold, options.verbose);
  if (const auto ticket = ticket_text(seen, report); !ticket.empty())
    layout.paragraph("For a ticket  ", ticket, Style::bold, 6);
  return std::string(layout.text().empty() ? "" : trim(layout.text())) + (layout.text().empty() ? "" : "\n") +
         printable(join(parts, "  ")) + "\n";
}

}  // namespace gpuready
