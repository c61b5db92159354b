#include "collect/site_probe.hpp"

#include "base/process.hpp"
#include "facts/documents.hpp"

namespace gpuready {
namespace {

constexpr std::size_t largest_answer_bytes = 1U << 20U;
constexpr std::size_t most_findings = 100;

std::string fault_in(const StatedFinding& finding) {
  if (finding.code.empty() || finding.code.size() > 40 ||
      finding.code.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos)
    return "a finding's \"code\" must be up to 40 small letters, digits and dashes";
  if (!is_among(finding.status, "pass warn fail not_checked"))
    return "a finding's \"status\" must be pass, warn, fail or not_checked";
  if (!finding.owner.empty() && finding.owner != "user" && finding.owner != "node")
    return "a finding's \"owner\" must be user or node";
  return finding.summary.empty() ? "a finding has no \"summary\"" : "";
}

Observed<std::vector<StatedFinding>> ask(const Strings& command, const Request& request) {
  const auto failure = [&](std::string detail, int code = 0) {
    return Missing{.reason = Absence::failed, .call = command.front(), .code = code, .detail = std::move(detail)};
  };
  const auto* place = !request.job.exists() ? "shell" : request.job.step.empty() ? "job" : "step";
  const auto ended = run_program({.command = command,
                                  .input = formatted("{{\"schema\": 1, \"place\": \"{}\", \"granted_gpus\": {}}}\n",
                                                     place, request.job.grant.count),
                                  .largest_file_bytes = 16 * largest_answer_bytes});
  if (!ended) return failure("it could not be started: " + ended.error());
  if (ended->output.size() > largest_answer_bytes) return failure("it printed more than 1 MiB");
  auto document = parse_document(ended->output);
  // A check that has found something often exits 1.
  const bool has_findings = document && document->findings && !document->findings->empty();
  if (ended->status != 0 && (!has_findings || ended->status > 125))
    return failure(formatted("it ended with status {}. {}", ended->status, ended->last_words()), ended->status);
  if (!document) return failure("its output " + document.error());
  if (!document->findings) return failure("its output has no \"findings\"");
  if (document->findings->size() > most_findings) return failure("it gave more than 100 findings");
  for (const auto& finding : *document->findings) {
    if (auto fault = fault_in(finding); !fault.empty()) return failure(std::move(fault));
  }
  return std::move(*document->findings);
}

}  // namespace

Probe site_probe(const std::string& name, const Strings& command) {
  const auto collect = [name, command](const Request& request, Reporter& reporter) {
    reporter.step(command.front());
    reporter.publish({.node = {.site_probes = {{name, ask(command, request)}}}});
  };
  return {.name = "site:" + name,
          .collect = collect,
          .starts_programs = true,
          .blame = Blame::site,
          .sharing = Sharing::by_node};
}

}  // namespace gpuready
