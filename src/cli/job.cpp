#include "base/files.hpp"
#include "base/storage.hpp"
#include "base/watchdog.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "engine/plan_job.hpp"
#include "render/json.hpp"
#include "render/redaction.hpp"

namespace gpuready {

ExitCode run_job(const Options& options) {
  auto planned = write_job(order_for(options, Purpose::job), options.job, options.operands);
  if (!planned) return refuse(planned.error());
  auto& [report, script] = *planned;
  std::erase_if(report.findings, [](const Finding& finding) { return finding.status == Status::pass; });

  mask_secrets(report);
  const auto& path = options.job.destination;
  if (!script.empty() && !path.empty()) {
    note_step("writing " + path);
    if (Files().exists(path) && !options.job.overwrites)
      return refuse(shell_word(path) + " exists; add --force to replace it");
    if (const auto written = replace_file(path, script); !written)
      return refuse(shell_word(path) + " " + written.error());
  }
  if (options.format == Format::json) return print(job_json(report, script), report.exit_code(false));
  Layout layout(false);
  write_findings(layout, report.findings, options.verbose);
  write_all(STDERR_FILENO, layout.text());
  if (script.empty()) complain("no script was written, since the job could not run");
  if (!script.empty() && !path.empty()) complain(formatted("wrote {0}; submit it with: sbatch {0}", shell_word(path)));
  return print(path.empty() ? script : "", report.exit_code(false));
}

}  // namespace gpuready
