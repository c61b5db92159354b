// Whether each package has code for each GPU, and a driver that can run it.
#include "advice/fixes.hpp"
#include "base/lists.hpp"
#include "judge/rules.hpp"

namespace gpuready {
namespace {

Cell cell_of(const Finding& finding) {
  constexpr std::array cells{Cell::ok, Cell::unknown, Cell::warn, Cell::fail};
  return finding.code == "jit-only" ? Cell::jit : cells.at(static_cast<std::size_t>(finding.status));
}

// One package against every GPU. Like findings are told once, for all the GPUs that they hold for.
class Assessment {
 public:
  explicit Assessment(const Subject& subject) : subject_(&subject) {}

  Cell judge(const GpuKind& gpu) {
    const auto& vendor = vendor_named(gpu.vendor);
    // That is told once, for the package.
    if (!subject_->package.runs_on(vendor.backend)) return Cell::fail;
    const auto verdict = vendor.fit(*subject_, gpu);
    needs_driver = std::max(needs_driver, verdict.needs_driver);
    auto worst = verdict.findings.empty() ? Cell::fail : verdict.is_past_tables ? Cell::unknown : Cell::ok;
    for (const auto& finding : verdict.findings) {
      worst = std::max(worst, cell_of(finding));
      add(finding, finding.status == Status::pass && !verdict.gpu_text.empty() ? verdict.gpu_text : gpu.text());
    }
    is_driver_unknown = is_driver_unknown || (worst != Cell::fail && verdict.is_driver_unknown);
    return worst;
  }

  Findings findings() {
    Findings all;
    for (auto& [finding, gpus] : groups_) {
      const auto place = finding.summary.rfind("{}");
      if (place != std::string::npos) finding.summary.replace(place, 2, listed(gpus));
      if (finding.status >= Status::warn && finding.fixes.empty()) finding.fixes = fitting_build(*subject_);
      // One command mends a framework and its companions together.
      if (finding.status >= Status::warn && finding.cause.empty() && finding.fixes.front().is_command())
        finding.cause = finding.fixes.front().text + listed(gpus);
      all.push_back(std::move(finding));
    }
    return all;
  }

  std::optional<Version> needs_driver;
  bool is_driver_unknown = false;

 private:
  void add(const Finding& finding, const std::string& gpu) {
    auto same = std::ranges::find(groups_, finding.summary, [](const auto& group) { return group.first.summary; });
    if (same == groups_.end()) same = groups_.emplace(same, finding, Strings{});
    for (const auto& line : finding.evidence) add_once(same->first.evidence, line);
    add_once(same->second, gpu);
  }

  const Subject* subject_;
  std::vector<std::pair<Finding, Strings>> groups_;
};

bool is_broken(const Findings& findings, const Package& package) {
  return std::ranges::any_of(findings, [&](const Finding& finding) {
    return finding.status == Status::fail && finding.subject == package.name;
  });
}

// An extension is built on one release of its framework, so it cannot be mended before that is.
void defer_to_framework(const Subject& subject, Finding& finding, Findings& earlier) {
  const auto* base = subject.base();
  const auto is_replaced = [&](const Finding& other) {
    return other.subject == base->name && other.status == Status::fail &&
           (other.code == "arch-not-built" || other.code == "driver-too-old");
  };
  const auto root = base == nullptr ? earlier.end() : std::ranges::find_if(earlier, is_replaced);
  if (root == earlier.end() || subject.package.installer == Installer::conda || !subject.notes().companion_of.empty())
    return;
  const auto reminder = formatted("Afterwards, install {} again for the new {}.", subject.package.name, base->name);
  add_once(root->evidence, reminder);
  if (finding.status >= Status::warn && subject.package.installer != Installer::local) {
    finding.fixes = {advice(
        formatted("Mend {} first, then install the {} that goes with it.", base->name, subject.package.distribution))};
  }
}

// What is left open once every package has been judged.
void add_open_questions(const Context& context, const std::optional<Version>& needs_driver, bool is_driver_unknown,
                        bool has_table, Findings& findings) {
  const auto needed = needs_driver ? formatted("driver {} or later", *needs_driver) : "a driver as new as its toolkit";
  // A CPU job has no such questions, and `job` says in its own way that it knows no GPU.
  if (context.destination.source == GpuSource::none ||
      (!context.has_gpus() && context.question.purpose == Purpose::job))
    return;
  if (!context.has_gpus()) {
    findings.push_back(
        {.code = "gpu-not-named",
         .status = Status::not_checked,
         .subject = "the GPU",
         .summary = !has_table
                        ? "no GPU was named, so there is no verdict for one"
                        : formatted("no GPU was named, so the table only informs; this software needs {}", needed),
         .fixes = {advice("Name the GPU and driver of your nodes, as in: gpuready --gpu a100 --driver 550")}});
  } else if (is_driver_unknown) {
    findings.push_back(
        {.code = "driver-unknown",
         .status = Status::not_checked,
         .subject = "the driver",
         .summary = formatted("what the node's driver supports is unknown; this software needs {}", needed),
         .fixes = {
             advice(formatted("Add --driver with the version that `{}` prints on the node.", usual_vendor().tool)),
             advice("Keep it in the configuration, as in: driver = \"550.54\"")}});
    if (auto& fixes = findings.back().fixes; context.destination.source == GpuSource::cluster)
      fixes.insert(fixes.begin(), command("gpuready survey"));
  } else {
    return;
  }
  // Several TARGETs leave it open once.
  findings.back().cause = needed;
}

}  // namespace

std::vector<Column> judge_device_code(const Context& context, Findings& findings) {
  std::optional<Version> needs_driver;
  bool is_driver_unknown = false;
  bool is_open = false;
  std::vector<Column> columns;
  Findings own;
  for (const auto& subject : subjects_of(context)) {
    const auto& package = subject.package;
    const bool has_failed = is_broken(findings, package);
    if (!package.uses_accelerator() || (package.files.empty() && has_failed)) continue;
    is_open = true;
    if (!context.has_gpus() && !package.runs_on(usual_vendor().backend)) continue;
    Assessment assessment(subject);
    auto cells = mapped(context.destination.gpus, [&](const GpuKind& gpu) { return assessment.judge(gpu); });
    if (has_failed) std::ranges::fill(cells, Cell::fail);
    columns.push_back({package.name, cells});
    needs_driver = std::max(needs_driver, assessment.needs_driver);
    is_driver_unknown = is_driver_unknown || assessment.is_driver_unknown;
    for (auto& finding : assessment.findings()) {
      defer_to_framework(subject, finding, own);
      // A driver that the user named is real even where the GPUs are not.
      const bool counts = context.has_gpus() || finding.code == "driver-too-old";
      if (counts && !(finding.status == Status::pass && has_failed)) own.push_back(std::move(finding));
    }
  }
  append(findings, own);
  if (is_open) add_open_questions(context, needs_driver, is_driver_unknown, !columns.empty(), findings);
  return columns;
}

}  // namespace gpuready
