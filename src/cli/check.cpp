#include "base/lists.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/probes.hpp"
#include "collect/variables.hpp"
#include "probes/software/script/probe.hpp"
#include "render/json.hpp"

namespace gpuready {
namespace {

Snapshot observe_software(const Options& options) {
  const auto& question = options.question;
  // A question about other GPUs leaves this machine's alone.
  const bool is_local = question.gpus.empty() && question.partitions.empty();
  const auto variables = allowed_variables();
  const bool is_placed = in_job(variables) && !in_job_without_gpus(variables);
  const bool asks_slurm = is_local ? !is_placed && question.require == Required::none : !question.partitions.empty();
  return observe(options, {.devices = is_local,
                           .trials = is_local,
                           .software = true,
                           .topology = is_local && is_placed,
                           .cluster = asks_slurm});
}

}  // namespace

ExitCode run_check(const Options& options) {
  auto rest = options;
  const auto scripts = filtered(options.operands, is_job_script);
  std::erase_if(rest.operands, [&](const std::string& operand) { return contains(scripts, operand); });
  std::vector<Snapshot> snapshots;
  if (scripts.empty() || !rest.operands.empty()) snapshots.push_back(observe_software(rest));
  for (const auto& script : scripts) {
    auto request = request_for(options);
    request.script = script;
    const bool has_asked = !snapshots.empty() && snapshots.back().script;
    snapshots.push_back(observe_script(options, request, has_asked ? &snapshots.back() : nullptr));
  }
  Report all;
  Strings texts;
  for (const auto& snapshot : snapshots) {
    const auto report = judge(snapshot, options.question);
    complain_of_inputs(report);
    const bool has_nothing_to_tell =
        report.exit_code(false) == ExitCode::bad_call && (!snapshot.software || snapshot.software->targets.empty());
    if (options.format == Format::text && !has_nothing_to_tell)
      texts.push_back(check_text(snapshot, report, text_options(options)));
    if (&snapshot == snapshots.data()) {
      all = report;
    } else {
      append(all.findings, report.findings);
    }
  }
  std::ranges::stable_sort(all.findings, std::greater{}, &Finding::status);
  return print(options.format == Format::json ? check_json(snapshots.front(), all) : join(texts, "\n"),
               all.exit_code(options.strict));
}

}  // namespace gpuready
