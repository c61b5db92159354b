#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "render/json.hpp"

namespace gpuready {

ExitCode run_device(const Options& options) {
  const auto seen = observe(order_for(options, Purpose::device, {.devices = true, .software = true}));
  if (seen.launch().has_bad_inputs()) return refuse_inputs(seen);
  const auto choice = choose_device(seen);
  for (const auto& reason : choice.reasons) complain(reason);
  const auto text = choice.device.empty() ? "" : choice.device + "\n";
  return print(options.format == Format::json ? device_json(choice) : text, choice.report.exit_code(false));
}

}  // namespace gpuready
