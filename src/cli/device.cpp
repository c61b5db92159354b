#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/probes.hpp"
#include "render/json.hpp"

namespace gpuready {

ExitCode run_device(const Options& options) {
  const auto snapshot = observe(options, {.devices = true, .software = true}, request_for(options));
  if (snapshot.software && !snapshot.software->bad_inputs.empty()) {
    complain_of_inputs(judge_inspection(snapshot));
    return ExitCode::bad_call;
  }
  const auto choice = choose_device(snapshot, options.question.require);
  for (const auto& reason : choice.reasons) complain(reason);
  const auto text = choice.device.empty() ? "" : choice.device + "\n";
  return print(options.format == Format::json ? device_json(choice) : text, choice.report.exit_code(false));
}

}  // namespace gpuready
