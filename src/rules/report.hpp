#pragma once

#include "facts/survey.hpp"
#include "model/comparison.hpp"
#include "model/job_log.hpp"
#include "model/race.hpp"
#include "model/targets.hpp"
#include "model/usage_log.hpp"
#include "rules/finding.hpp"

namespace gpuready {

// One package against each target GPU.
struct Column {
  std::string package;
  std::vector<Cell> cells;
};

enum class ExitCode : std::uint8_t { fine = 0, will_fail = 1, bad_call = 2, node_fault = 3 };

struct Report {
  Targets targets;
  std::vector<Device> devices;
  std::vector<Column> columns;
  // Worst first.
  Findings findings;
  // For `run`: what is to be tried before its command can be stopped. The snapshot is then judged again.
  std::optional<RehearsalPlan> wanted_rehearsal;

  void add(std::optional<Finding> finding) {
    if (finding) findings.push_back(std::move(*finding));
  }
  [[nodiscard]] Status status() const;
  [[nodiscard]] ExitCode exit_code(bool strict) const;
  // Folds findings that share a cause, and sorts them.
  void settle();
  // Makes one report of those for two TARGETs. A GPU type then runs only what both can run on it.
  void absorb(const Report& other);
};

// The verdict of `check`.
Report judge(const Snapshot& snapshot, const Question& question);
// What the directives of a script alone come to on the cluster.
Findings judge_directives(const Snapshot& snapshot, const Question& question);
// gpuready itself could not go on. `trouble` says with what.
Report judge_own_trouble(const std::string& trouble);

// What `inspect` has to say beyond its listing.
Report judge_inspection(const Snapshot& snapshot);
// What `map` has to say about masks and placement.
Report judge_map(const Snapshot& snapshot, const Question& question);

// The drivers and the matmul, without the software.
Report judge_devices(const Snapshot& snapshot, const Question& question);
Report judge_race(const Snapshot& snapshot, const Question& question, const Race& race);
Report judge_log(const JobLog& log, const std::string& name, const SiteSettings& site);
Report judge_usage(const UsageLog& log, const std::string& name);
Report judge_survey(const std::vector<Visit>& visits, const SiteSettings& site);
Report judge_comparison(const Comparison& comparison, const std::vector<Difference>& differences,
                        const std::vector<BadPath>& unreadable);

struct DeviceChoice {
  // "hpu", "cuda", "xpu" or "cpu". Empty if an accelerator was required and none is usable.
  std::string device;
  // One for each vendor that was considered.
  Strings reasons;
  Report report;
};
DeviceChoice choose_device(const Snapshot& snapshot, Required required);

}  // namespace gpuready
