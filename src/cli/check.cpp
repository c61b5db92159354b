#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/probes.hpp"
#include "collect/variables.hpp"
#include "render/json.hpp"

namespace gpuready {

ExitCode run_check(const Options& options) {
  // A question about other GPUs leaves this machine's alone.
  const bool is_local = options.question.gpus.empty();
  const auto variables = allowed_variables();
  const bool is_placed = in_job(variables) && !in_job_without_gpus(variables);
  const auto snapshot =
      observe(options, {.devices = is_local, .trials = is_local, .software = true, .topology = is_local && is_placed});
  const auto report = judge(snapshot, options.question);
  const auto code = report.exit_code(options.strict);
  complain_of_inputs(report);
  if (options.format == Format::json) return print(check_json(snapshot, report), code);
  const bool has_nothing_to_tell =
      code == ExitCode::bad_call && snapshot.software && snapshot.software->targets.empty();
  return has_nothing_to_tell ? code : print(check_text(snapshot, report, text_options(options)), code);
}

}  // namespace gpuready
