#include "probes/slurm/survey.hpp"

#include <unistd.h>

#include <filesystem>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/storage.hpp"
#include "cli/commands.hpp"
#include "cli/keeping.hpp"
#include "facts/documents.hpp"
#include "probes/slurm/model/survey_plan.hpp"
#include "probes/slurm/profile.hpp"
#include "probes/slurm/rules/rules.hpp"
#include "render/json.hpp"

namespace gpuready {
namespace {

// The job's own part.
ExitCode report_this_node(Options options) {
  options.save = options.survey.report;
  auto seen = observe(order_for(options, Purpose::visit, {.devices = true, .trials = true, .site = true}));
  auto report = judge(seen);
  hide_private_text(options, seen, report);
  return save_if_asked(options, seen, report) ? ExitCode::fine : ExitCode::bad_call;
}

SurveyOrder survey_order_for(const Options& options) {
  using namespace std::chrono_literals;
  SurveyOrder order{
      .command = {Files().real_path("/proc/self/exe"), "survey"},
      .options = options.survey.sbatch_options,
      .most_jobs = options.survey.most_jobs,
      .time_limit = options.timeout > 0ms ? std::chrono::ceil<std::chrono::seconds>(options.timeout) : 600s};
  for (const auto& path : options.configurations) append(order.command, Strings{"--config", Files().real_path(path)});
  order.command.emplace_back("--report-to");
  if (const auto& account = options.question.site.account; !account.empty())
    order.options.insert(order.options.begin(), "--account=" + account);
  return order;
}

void visit_nodes(std::vector<Visit>& visits, SurveyOrder order, const Variables& variables, Strings& troubles) {
  // Ctrl-C takes effect once the jobs are cancelled and what was learned is stored.
  const HeldSignals signals({SIGINT, SIGTERM, SIGHUP, SIGPIPE});
  order.folder = path_in(state_folder(variables, ""), "gpuready-survey-XXXXXX");
  if (!order.folder.starts_with('/') || mkdtemp(order.folder.data()) == nullptr) {
    troubles.emplace_back(
        "the nodes need a folder to report to, and ~/.local/state/gpuready cannot be made; set XDG_STATE_HOME to a "
        "shared folder");
    return;
  }
  ProgressLine progress(true);
  order.on_progress = [&](std::size_t ended, std::size_t queued) {
    progress.show(formatted("{} of {} done, {} in the queue", ended, counted(visits.size(), "node"), queued));
  };
  if (const auto command = make_visits(visits, order, signals))
    complain("its jobs could not be cancelled; try: " + *command);
  for (const auto& visit : visits) {
    // A GPU node that showed no GPU has told nothing of what it has.
    if (!visit.record || (visit.record->gpus.empty() && !visit.gres.empty() && visit.state == VisitState::answered))
      continue;
    if (const auto kept = remember_node(*visit.record, variables, !visit.record->gpus.empty()); !kept)
      troubles.push_back(kept.error());
  }
  std::error_code ignored;
  std::filesystem::remove_all(order.folder, ignored);
}

// What the file already knows of other nodes is kept.
std::expected<void, std::string> publish(const std::string& path, const std::vector<Visit>& visits) {
  auto nodes = has_content(path) ? read_profile_file(path) : std::vector<NodeRecord>{};
  if (!nodes) return std::unexpected(nodes.error());
  std::map<std::string, NodeRecord> by_name;
  for (const auto& node : *nodes) by_name[node.name] = node;
  for (const auto& visit : visits) {
    if (visit.record && (!visit.record->gpus.empty() || !by_name.contains(visit.node)))
      by_name[visit.node] = *visit.record;
  }
  return replace_file(path, profile_json(mapped(by_name, [](const auto& entry) { return entry.second; })));
}

}  // namespace

ExitCode run_survey(const Options& options) {
  if (!options.survey.report.empty()) return report_this_node(options);
  if (const auto earlier = has_content(options.save) ? read_profile_file(options.save) : std::vector<NodeRecord>{};
      !earlier)
    return refuse(formatted("{} {}, so it was left alone; name a profile or a new file", shell_word(options.save),
                            earlier.error()));
  if (!options.save.empty()) {
    const auto folder = parent_of(options.save);
    std::error_code ignored;
    std::filesystem::create_directories(folder, ignored);
    if (access(folder.c_str(), W_OK) != 0)
      return refuse(formatted("{} is no folder that you can write in, so no job was submitted", shell_word(folder)));
  }
  const auto seen = observe_cluster(order_for(options, Purpose::check));
  const auto* cluster = cluster_of(seen);
  if (cluster == nullptr)
    return refuse("Slurm did not answer, so there is nothing to survey; run this on a login node");
  const auto names = mapped(cluster->partitions, &Partition::name);
  for (const auto& name : options.question.partitions) {
    if (!contains(names, name))
      return refuse(formatted("there is no partition {}; there are {}", shell_word(name), listed(names, 20)));
  }
  auto visits = plan_survey(*cluster, options.question.partitions, options.survey.visits_all);
  if (visits.empty()) return refuse("there is no node that you may use");
  Strings troubles;
  visit_nodes(visits, survey_order_for(options), seen.launch().variables, troubles);
  if (contains(visits, VisitState::waiting, &Visit::state)) return refuse(troubles.at(0));
  auto kept_in = troubles.empty() && contains(visits, VisitState::answered, &Visit::state)
                     ? state_folder(seen.launch().variables, "nodes")
                     : "";
  if (!options.save.empty()) {
    const auto published = publish(options.save, visits);
    if (published) kept_in = options.save;
    if (!published) troubles.push_back(formatted("{} {}", shell_word(options.save), published.error()));
  }
  std::ranges::for_each(troubles, complain);
  const auto report = judge_survey(visits, options.question.site);
  return print(options.format == Format::json ? survey_json(visits, report)
                                              : survey_text(visits, report, kept_in, text_options(options)),
               troubles.empty() ? report.exit_code(options.strict) : ExitCode::bad_call);
}

}  // namespace gpuready
