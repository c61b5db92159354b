#include "engine/bench.hpp"

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "render/json.hpp"

namespace gpuready {

ExitCode run_bench(const Options& options) {
  const auto order = order_for(options, Purpose::bench, {.devices = true, .trials = true, .software = true});
  auto seen = observe(order);
  if (seen.launch().has_bad_inputs()) return refuse_inputs(seen);
  const auto race = hold_race(order, options.bench, seen);
  if (!race) return refuse(race.error());
  const auto report = judge_race(seen, *race);
  return print(options.format == Format::json ? bench_json(*race, report)
                                              : bench_text(seen, *race, report, text_options(options)),
               report.exit_code(false));
}

}  // namespace gpuready
