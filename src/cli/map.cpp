#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "render/json.hpp"

namespace gpuready {

ExitCode run_map(const Options& options) {
  const auto order = order_for(options, Purpose::map, {.devices = true, .topology = true});
  const auto seen = options.cards == 0 ? observe(order) : imagine_node(order, options.cards, options.tiles);
  const auto report = judge(seen);
  const auto text =
      options.format == Format::json ? map_json(seen, report) : map_text(seen, report, text_options(options));
  return print(text, report.exit_code(options.strict));
}

}  // namespace gpuready
