#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "probes/software/probe.hpp"
#include "render/json.hpp"

namespace gpuready {

ExitCode run_inspect(const Options& options) {
  using namespace std::chrono_literals;
  const std::array probes{Probe{"software", collect_inspection}};
  Snapshot snapshot;
  gather(probes, request_for(options), options.timeout > 0ms ? options.timeout : 600s, snapshot);
  const auto report = judge_inspection(snapshot);
  complain_of_inputs(report);
  const auto text = options.format == Format::json ? inspect_json(snapshot, report)
                                                   : inspect_text(snapshot, report, text_options(options));
  return print(text, report.exit_code(false));
}

}  // namespace gpuready
