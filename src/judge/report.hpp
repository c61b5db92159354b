#pragma once

#include "facts/survey.hpp"
#include "judge/finding.hpp"
#include "model/comparison.hpp"
#include "model/destination.hpp"
#include "model/job_log.hpp"
#include "model/race.hpp"
#include "model/usage_log.hpp"

namespace gpuready {

struct Context;

// One package against each GPU of the destination.
struct Column {
  std::string package;
  std::vector<Cell> cells;
};

enum class ExitCode : std::uint8_t { fine = 0, will_fail = 1, bad_call = 2, node_fault = 3 };

struct Report {
  Destination destination;
  std::vector<Device> devices;
  std::vector<Column> columns;
  // Worst first.
  Findings findings;
  // For `run`: what is to be tried before its command can be stopped. The case is then judged again.
  std::optional<RehearsalPlan> wanted_rehearsal;

  void add(std::optional<Finding> finding) { add_if_any(findings, std::move(finding)); }
  [[nodiscard]] Status status() const;
  [[nodiscard]] ExitCode exit_code(bool strict) const;
  // Makes one report of those for two TARGETs. A GPU type then runs only what both can run on it.
  void absorb(const Report& other);
};

// The verdict, as far as the case's purpose asks for one.
Report judge(const Case& seen);
// Drops what another finding explains, applies doubts, and then does as the next.
void settle(const Context& context, Report& report);
// Sorts the findings, folds those that share a cause, and applies the site's settings.
void settle(const SiteSettings& site, Report& report);
// What a step that was not followed may change is "not checked".
void apply_doubts(const Case& seen, Findings& findings);
// gpuready itself could not go on. `trouble` says with what.
Report judge_own_trouble(const std::string& trouble);

// What `inspect` has to say beyond its listing.
Report judge_inspection(const Case& seen);

Report judge_race(const Case& seen, const Race& race);
Report judge_log(const JobLog& log, const std::string& name, const SiteSettings& site);
Report judge_usage(const UsageLog& log, const std::string& name);
Report judge_comparison(const Comparison& comparison, const std::vector<Difference>& differences,
                        const std::vector<BadPath>& unreadable);

struct DeviceChoice {
  // "hpu", "cuda", "xpu" or "cpu". Empty if an accelerator was required and none is usable.
  std::string device;
  // One for each vendor that was considered.
  Strings reasons;
  Report report;
};
DeviceChoice choose_device(const Case& seen);

}  // namespace gpuready
