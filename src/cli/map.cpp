#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/probes.hpp"
#include "collect/variables.hpp"
#include "model/placement.hpp"
#include "render/json.hpp"

namespace gpuready {

ExitCode run_map(const Options& options) {
  const auto snapshot = options.cards == 0
                            ? observe(options, {.devices = true, .topology = true}, request_for(options))
                            : Snapshot{.node = {.level_zero = imagined_intel_node(options.cards, options.tiles)},
                                       .context = {.variables = allowed_variables()}};
  const auto report = judge_map(snapshot, options.question);
  const auto text = options.format == Format::json
                        ? map_json(snapshot, options.question, report)
                        : map_text(snapshot, options.question, report, text_options(options));
  return print(text, report.exit_code(options.strict));
}

}  // namespace gpuready
