#include "probes/slurm/survey.hpp"

#include <unistd.h>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "facts/documents.hpp"
#include "facts/job.hpp"
#include "probes/slurm/clients.hpp"
#include "shell/outline.hpp"

namespace gpuready {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
constexpr auto client_deadline = 20s;
// A network file system can take this long to show what a node has written.
constexpr auto longest_lag = 5s;
constexpr int job_minutes = 3;

class Surveyor {
 public:
  Surveyor(std::vector<Visit>& visits, const SurveyOrder& order)
      : visits_(&visits), order_(&order), name_(name_of(order.folder)) {}

  void run(const HeldSignals& signals) {
    const auto limit = Clock::now() + order_->time_limit;
    for (auto pause = 100ms; Clock::now() < limit && signals.sleep(0ms);) {
      if (next_ < visits_->size() && jobs_.size() < order_->most_jobs && !is_full_) {
        submit();
        continue;
      }
      const auto queued = jobs_.size();
      order_->on_progress(next_ - queued, queued);
      if (queued == 0 || !signals.sleep(std::min(pause, std::chrono::ceil<std::chrono::milliseconds>(
                                                            std::max<Clock::duration>(limit - Clock::now(), 0s)))))
        break;
      poll();
      // The controller is everyone's.
      pause = jobs_.size() < queued ? 200ms : std::min(pause * 3 / 2, 5000ms);
    }
    for (auto& visit : *visits_) {
      if (visit.state != VisitState::waiting) continue;
      visit.state = visit.detail == "RUNNING" ? VisitState::silent : VisitState::never_started;
      visit.detail = visit.detail == "RUNNING" ? "Its job was still running."
                     : visit.detail.empty()    ? "Its job was not yet submitted."
                                               : "Slurm's reason: " + visit.detail;
    }
  }

  // By name, which also reaches a job whose sbatch was cut off.
  [[nodiscard]] std::optional<std::string> cancel() const {
    const auto user = "--user=" + std::to_string(getuid());
    if (next_ == 0 || run_slurm({"scancel", user, "--name=" + name_}, "", client_deadline).status == 0)
      return std::nullopt;
    return "scancel --name=" + name_;
  }

 private:
  struct Job {
    std::size_t visit = 0;
    std::optional<Clock::time_point> ended;
  };

  [[nodiscard]] std::string path_for(std::size_t visit, const char* ending) const {
    return formatted("{}/{}{}", order_->folder, visit, ending);
  }

  void submit() {
    auto& visit = (*visits_)[next_];
    if (visit.state != VisitState::waiting) return static_cast<void>(++next_);
    // The deadline removes the job even if gpuready is killed.
    Strings command{"sbatch",
                    "--parsable",
                    "--job-name=" + name_,
                    "--partition=" + visit.partition,
                    "--nodelist=" + visit.node,
                    "--nodes=1",
                    "--ntasks=1",
                    "--no-requeue",
                    "--export=ALL",
                    formatted("--time={}", job_minutes),
                    formatted("--deadline=now+{}minutes", (order_->time_limit.count() / 60) + job_minutes + 2),
                    "--chdir=" + order_->folder,
                    formatted("--output={}.log", next_)};
    if (!visit.gres.empty()) command.push_back("--gres=" + visit.gres);
    append(command, order_->options);
    const auto script = formatted("#!/bin/bash\necho \"machine $(uname -m)\"\nexec {} {}.json >/dev/null\n",
                                  join(mapped(order_->command, script_word), " "), next_);
    const auto ended = run_slurm(command, script, client_deadline);
    if (ended.status == 0) {
      jobs_[std::string(before(trim(ended.output), ";"))] = {.visit = next_++};
      visit.detail = "None";
    } else if (!jobs_.empty() && (ended.errors.contains("SubmitJob") || ended.errors.contains("job submit limit"))) {
      is_full_ = true;
    } else {
      visit.state = VisitState::refused;
      visit.detail = ended.last_words();
      ++next_;
    }
  }

  void poll() {
    const auto queue = run_slurm({"squeue", "-h", "-a", "--name=" + name_, "-o", "%i|%T|%r"}, "", client_deadline);
    // Listing the folder makes NFS look again.
    static_cast<void>(Files().list(order_->folder));
    Strings over;
    for (auto& [id, job] : jobs_) {
      auto& visit = (*visits_)[job.visit];
      const auto state = keyed_value(queue.output, id, '|');
      if (state) visit.detail = state->starts_with("PENDING") ? after(*state, "|") : "RUNNING";
      if (state || queue.status != 0) continue;
      if (!job.ended) job.ended = Clock::now();
      if (!read_answer(job.visit) && Clock::now() - *job.ended < longest_lag) continue;
      if (visit.state == VisitState::waiting) read_log(job.visit);
      over.push_back(id);
      is_full_ = false;
    }
    for (const auto& id : over) jobs_.erase(id);
  }

  bool read_answer(std::size_t index) {
    auto report = read_saved_report(path_for(index, ".json"));
    if (!report) return false;
    auto& visit = (*visits_)[index];
    visit.state = VisitState::answered;
    visit.detail.clear();
    visit.record = std::move(report->record->node);
    visit.findings = std::move(*report->findings);
    return true;
  }

  void read_log(std::size_t index) {
    auto& visit = (*visits_)[index];
    const auto log = Files().text(path_for(index, ".log"), 65536);
    visit.state = VisitState::silent;
    visit.detail = log.empty() ? "Its job left no log: it was cancelled, or the node cannot reach " + order_->folder
                               : formatted("Its job last said: {}", words(log, "\n").back().substr(0, 300));
    if (const auto machine = keyed_value(log, "machine", ' '); machine && log.contains("Exec format error"))
      visit.record = NodeRecord{.name = visit.node, .taken = Timestamp::now(), .machine = std::string(*machine)};
  }

  std::vector<Visit>* visits_;
  const SurveyOrder* order_;
  std::string name_;
  std::size_t next_ = 0;
  // By id.
  std::map<std::string, Job> jobs_;
  // The site allows no more until one has ended.
  bool is_full_ = false;
};

}  // namespace

std::optional<std::string> make_visits(std::vector<Visit>& visits, const SurveyOrder& order,
                                       const HeldSignals& signals) {
  Surveyor surveyor(visits, order);
  surveyor.run(signals);
  return surveyor.cancel();
}

}  // namespace gpuready
