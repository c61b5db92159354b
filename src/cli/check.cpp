#include "base/descriptor.hpp"
#include "base/lists.hpp"
#include "base/watchdog.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/keeping.hpp"
#include "cli/probes.hpp"
#include "collect/variables.hpp"
#include "probes/container/probe.hpp"
#include "probes/software/script/probe.hpp"
#include "render/json.hpp"

namespace gpuready {
namespace {

Wanted wanted_for(const Question& question) {
  // A question about other GPUs leaves this machine's alone.
  const bool is_local = question.gpus.empty() && question.partitions.empty() && question.nodes.empty();
  const auto variables = allowed_variables();
  const bool is_placed = in_job(variables) && !in_job_without_gpus(variables);
  const bool asks_slurm = is_local ? !is_placed && question.require == Required::none : !question.partitions.empty();
  return {.devices = is_local,
          .trials = is_local,
          .software = true,
          .topology = is_local && is_placed,
          .cluster = asks_slurm,
          .site = true};
}

// Each script and each image has a snapshot of its own, and the other targets share one.
std::vector<Snapshot> observe_targets(const Options& options) {
  auto wanted = wanted_for(options.question);
  wanted.topology = wanted.topology || (wanted.devices && options.format == Format::html);
  const auto images = filtered(options.operands, is_image);
  const auto scripts = filtered(
      options.operands, [&](const auto& operand) { return !contains(images, operand) && is_job_script(operand); });
  auto request = request_for(options);
  request.is_shared = options.is_shared;
  std::erase_if(request.targets,
                [&](const std::string& operand) { return contains(scripts, operand) || contains(images, operand); });
  std::vector<Snapshot> snapshots;
  if (options.operands.empty() || !request.targets.empty()) snapshots.push_back(observe(options, wanted, request));
  for (const auto& image : images)
    snapshots.push_back(observe_container(options, wanted, request, call_for_image(image, request, wanted.devices)));
  for (const auto& script : scripts) {
    request.script = script;
    request.is_shared.reset();
    const bool has_asked = !snapshots.empty() && snapshots.back().script;
    snapshots.push_back(observe_script(options, request, has_asked ? &snapshots.back() : nullptr));
  }
  return snapshots;
}

}  // namespace

ExitCode report_stalled_check(const Options& options, const std::string& trouble) {
  Snapshot nothing;
  auto report = judge_own_trouble(trouble);
  hide_private_text(options, nothing, report, false);
  write_all(STDOUT_FILENO, options.format == Format::json ? findings_json(report)
                                                          : set_sheets({check_sheet(nothing, report, false)}, options));
  return report.exit_code(options.strict);
}

ExitCode run_check(const Options& options) {
  auto snapshots = observe_targets(options);
  refresh_profile(options, snapshots.front());
  Report all;
  std::vector<Sheet> sheets;
  for (auto& snapshot : snapshots) {
    auto report = judge(snapshot, options.question);
    hide_private_text(options, snapshot, report);
    complain_of_inputs(report);
    const bool has_nothing_to_tell =
        report.exit_code(false) == ExitCode::bad_call && (!snapshot.software || snapshot.software->targets.empty());
    if (options.format != Format::json && !has_nothing_to_tell)
      sheets.push_back(check_sheet(snapshot, report, options.verbose));
    if (&snapshot == snapshots.data()) {
      all = report;
    } else {
      all.absorb(report);
      add_software(snapshots.front().software, snapshot.software);
    }
  }
  note_result(static_cast<int>(all.exit_code(options.strict)));
  // A mistyped call must not replace a good report.
  const bool is_saved = all.exit_code(false) != ExitCode::bad_call && save_if_asked(options, snapshots.front(), all);
  return print(options.format == Format::json ? check_json(snapshots.front(), options.question, all)
                                              : set_sheets(sheets, options),
               is_saved ? all.exit_code(options.strict) : ExitCode::bad_call);
}

}  // namespace gpuready
