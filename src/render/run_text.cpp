#include "base/lists.hpp"
#include "facts/allocation.hpp"
#include "model/records.hpp"
#include "render/text.hpp"

namespace gpuready {
namespace {

constexpr const char* stopped_by_strict = "the command was not started, because of --strict";

std::string matmul_text(const Snapshot& snapshot, const Report& report) {
  const auto proved = static_cast<std::size_t>(std::ranges::count(report.findings, "matmul-exact", &Finding::code));
  if (proved == 0 || snapshot.trials.contains("cpu") || report.status() == Status::fail) return "";
  if (!snapshot.trials.contains("cuda")) return "matmul exact on " + counted(proved, "device");
  int used = 0;
  int units = 0;
  for (const auto& trial : snapshot.trials.at("cuda")) {
    units += trial.units;
    if (!trial.results.empty()) used += std::ranges::min(mapped(trial.results, &MatmulResult::units_used));
  }
  return formatted("matmul exact on {} of {} SMs", used, units);
}

}  // namespace

std::string ticket_text(const Snapshot& snapshot, const Report& report) {
  if (report.exit_code(false) != ExitCode::node_fault) return "";
  const auto node = node_record(snapshot);
  const auto& variables = snapshot.context.variables;
  auto text = formatted("Node {}{} failed gpuready's check at {}.", node.name,
                        in_job(variables) ? formatted(" (job {})", variables["SLURM_JOB_ID"]) : "", node.taken);
  for (const auto& finding : report.findings) {
    if (finding.is_node_fault())
      text += formatted(" {}: {}. {}", finding.code, finding.summary, join(finding.evidence, " "));
  }
  return formatted("{} It runs {}, kernel {}{}.", trim(text), node.system, node.kernel,
                   drivers_text(node).empty() ? "" : ", driver " + drivers_text(node));
}

std::string unchecked_run_text(const Finding& trouble, bool is_strict) {
  return printable(formatted("gpuready {}  {}  {}", label_of(trouble.status).first, trouble.summary,
                             is_strict ? stopped_by_strict : "the command is started all the same")) +
         "\n";
}

std::string run_text(const Snapshot& snapshot, const Report& report, const Findings& untold, RunOutcome outcome,
                     TextOptions options) {
  const auto node = node_record(snapshot);
  Strings parts{formatted("gpuready {}", label_of(report.status()).first), node.name, gpus_text(node)};
  if (!node.gpus.empty() && !drivers_text(node).empty()) parts.back() += ", driver " + drivers_text(node);
  for (const auto& software : snapshot.software ? std::span(snapshot.software->targets) : std::span<const Software>{}) {
    for (const auto& package : software.packages) {
      if (package.role == Role::framework || !software.environment)
        parts.emplace_back(trim(package.name + " " + package.version));
    }
  }
  parts.push_back(report.status() == Status::fail ? "the command was not started" : matmul_text(snapshot, report));
  if (report.exit_code(outcome.is_strict) != report.exit_code(false)) parts.back() = stopped_by_strict;
  parts.push_back(formatted("{:.1f} s", outcome.seconds));
  std::erase(parts, "");
  Layout layout(options.colour);
  write_findings(layout, untold, options.verbose);
  if (const auto ticket = ticket_text(snapshot, report); !ticket.empty())
    layout.paragraph("For a ticket  ", ticket, Style::bold, 6);
  return std::string(layout.text().empty() ? "" : trim(layout.text())) + (layout.text().empty() ? "" : "\n") +
         printable(join(parts, "  ")) + "\n";
}

}  // namespace gpuready
