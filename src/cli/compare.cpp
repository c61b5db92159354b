#include <mutex>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "base/paths.hpp"
#include "cli/commands.hpp"
#include "facts/documents.hpp"
#include "render/json.hpp"

namespace gpuready {

ExitCode run_compare(const Options& options) {
  Strings paths;
  for (const auto& operand : options.operands)
    append(paths, Files().is_folder(operand) ? Files().glob(operand, "*.json") : Strings{operand});
  if (paths.size() < 2) return refuse("compare takes two or more reports, as saved by gpuready check --save FILE");
  const auto folder = parent_of(paths.front());
  const bool share_folder =
      std::ranges::all_of(paths, [&](const std::string& path) { return parent_of(path) == folder; });
  Comparison comparison(
      mapped(paths, [&](const std::string& path) { return share_folder ? std::string(name_of(path)) : path; }));
  std::vector<BadPath> unreadable;
  std::mutex mutex;
  in_parallel(
      paths.size(),
      [&](std::size_t index) {
        const auto report = read_saved_report(paths[index]);
        const std::scoped_lock lock(mutex);
        if (report) comparison.add(index, *report);
        if (!report) unreadable.push_back({.path = paths[index], .reason = report.error()});
      },
      4);
  std::ranges::sort(unreadable, {}, &BadPath::path);
  const auto differences = comparison.differences();
  const auto report = judge_comparison(comparison, differences, unreadable);
  complain_of_inputs(report);
  if (options.format == Format::html || options.format == Format::markdown)
    return print(set_sheets({comparison_sheet(comparison, report)}, options), report.exit_code(options.strict));
  return print(options.format == Format::json ? comparison_json(comparison, differences, report)
                                              : comparison_text(comparison, report, text_options(options)),
               report.exit_code(options.strict));
}

}  // namespace gpuready
