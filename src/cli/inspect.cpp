#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "render/json.hpp"

namespace gpuready {

ExitCode run_inspect(const Options& options) {
  const auto seen = observe_files(order_for(options, Purpose::check));
  const auto report = judge_inspection(seen);
  complain_of_inputs(report);
  const auto text =
      options.format == Format::json ? inspect_json(seen, report) : inspect_text(seen, report, text_options(options));
  return print(text, report.exit_code(false));
}

}  // namespace gpuready
