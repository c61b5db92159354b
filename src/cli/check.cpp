#include "base/descriptor.hpp"
#include "base/lists.hpp"
#include "base/watchdog.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/keeping.hpp"
#include "render/json.hpp"

namespace gpuready {

ExitCode report_stalled_check(const Options& options, const std::string& trouble) {
  Case nothing;
  auto report = judge_own_trouble(trouble);
  hide_private_text(options, nothing, report, false);
  write_all(STDOUT_FILENO, options.format == Format::json ? findings_json(report)
                                                          : set_sheets({check_sheet(nothing, report, false)}, options));
  return report.exit_code(options.strict);
}

ExitCode run_check(const Options& options) {
  auto order = order_for(options, Purpose::check);
  order.wanted = wanted_for(order.question, order.request.job);
  order.wanted.frameworks = options.deep;
  order.wanted.topology = order.wanted.topology || (order.wanted.devices && options.format == Format::html);
  order.request.is_shared = options.is_shared;
  auto cases = observe_targets(order);
  refresh_profile(order, cases.front());
  Report all;
  std::vector<Sheet> sheets;
  for (auto& seen : cases) {
    auto report = judge(seen);
    hide_private_text(options, seen, report);
    complain_of_inputs(report);
    const bool has_nothing_to_tell = report.exit_code(false) == ExitCode::bad_call && seen.software().empty();
    if (options.format != Format::json && !has_nothing_to_tell)
      sheets.push_back(check_sheet(seen, report, options.verbose));
    if (&seen == cases.data()) {
      all = report;
    } else {
      all.absorb(report);
      append(cases.front().launches, seen.launches);
    }
  }
  note_result(static_cast<int>(all.exit_code(options.strict)));
  // A mistyped call must not replace a good report.
  const bool is_saved = all.exit_code(false) != ExitCode::bad_call && save_if_asked(options, cases.front(), all);
  return print(options.format == Format::json ? check_json(cases.front(), all) : set_sheets(sheets, options),
               is_saved ? all.exit_code(options.strict) : ExitCode::bad_call);
}

}  // namespace gpuready
