#include "collect/supervisor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <ranges>
#include <system_error>

#include "base/bytes.hpp"
#include "base/descriptor.hpp"
#include "base/lists.hpp"
#include "base/process.hpp"
#include "base/stopwatch.hpp"
#include "base/watchdog.hpp"
#include "collect/records.hpp"

namespace gpuready {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto slow_after = 500ms;
constexpr auto tick = 100ms;
constexpr auto longest_exit = 500ms;
constexpr std::size_t kept_output_bytes = 600;

struct Pipe {
  Descriptor reading;
  Descriptor writing;

  Pipe() {
    std::array<int, 2> ends{-1, -1};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
    reading = Descriptor(ends[0]);
    writing = Descriptor(ends[1]);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
  }
};

// Reads what has arrived, and closes the descriptor at its end.
void drain(Descriptor& descriptor, std::string& into) {
  if (!descriptor) return;
  std::array<char, 65536> buffer;
  const auto got = read(descriptor.number(), buffer.data(), buffer.size());
  if (got > 0) into.append(buffer.data(), static_cast<std::size_t>(got));
  if (got == 0) descriptor = Descriptor();
}

// When the parent dies, the whole group must go, which takes a signal that can be caught.
bool lead_process_group() {
  if (setpgid(0, 0) != 0) return false;
  static_cast<void>(std::signal(SIGTERM, [](int) { kill(0, SIGKILL); }));
  return true;
}

[[noreturn]] void work(const Probe& probe, const Request& request, pid_t parent, int records, int output) {
  prepare_child(parent, probe.starts_programs && lead_process_group() ? SIGTERM : SIGKILL);
  // A worker stuck in the kernel must not keep the caller's streams open.
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  Reporter reporter(records);
  try {
    probe.collect(request, reporter);
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, error.what());
    _exit(1);
  }
  reporter.finish();
  // Exit handlers belong to the parent, or to a driver that may hang in them.
  _exit(0);
}

class Worker {
 public:
  Worker(const Probe& probe, const Request& request, const Supervision& supervision, Case& seen)
      : name_(probe.name),
        blame_(probe.blame),
        reads_launch_(probe.reads_launch),
        deadline_(probe.deadline),
        has_group_(probe.starts_programs),
        supervision_(&supervision),
        seen_(&seen) {
    Pipe records;
    Pipe output;
    const auto parent = getpid();
    if (records.writing && output.writing) process_ = fork();
    if (process_ == 0) work(probe, request, parent, records.writing.number(), output.writing.number());
    if (process_ < 0) interrupt(Ending::not_started, std::generic_category().message(errno));
    records_ = std::move(records.reading);
    output_ = std::move(output.reading);
  }

  [[nodiscard]] bool running() const { return running_; }
  [[nodiscard]] const std::vector<Step>& steps() const { return progress_.steps; }

  void add_descriptors(std::vector<pollfd>& watched) const {
    for (const auto* descriptor : {&records_, &output_}) {
      if (*descriptor) watched.push_back({.fd = descriptor->number(), .events = POLLIN, .revents = 0});
    }
  }

  // Its descriptors close a moment before its status is there.
  [[nodiscard]] bool is_ending() const { return !records_; }

  void listen() {
    drain(output_, printed_);
    if (printed_.size() > kept_output_bytes) printed_.erase(0, printed_.size() - kept_output_bytes);
    const auto had = received_.size();
    drain(records_, received_);
    const bool was_quiet = received_.size() == had;
    try {
      progress_.take(received_, *seen_, [&](std::string_view facts) {
        if (supervision_->on_facts) supervision_->on_facts(name_, facts);
      });
      running_ = !progress_.is_done;
      if (!running_) end_group();
    } catch (const Damaged&) {
      interrupt(Ending::crashed, "rubbish on the worker's own descriptor");
    }
    // A helper that a driver started can hold the pipe open after the worker has died.
    if (running_ && was_quiet) notice_exit();
  }

  void interrupt(Ending ending, std::string detail) {
    running_ = false;
    end_group();
    if (process_ > 0) kill(process_, SIGKILL);
    auto& kept = reads_launch_ ? seen_->launch().interruption.emplace() : seen_->node.interruptions[name_];
    kept = {.probe = name_,
            .blame = blame_,
            .ending = ending,
            .detail = std::move(detail),
            .steps = progress_.steps,
            .output = std::string(trim(printed_))};
  }

  void keep_deadline(std::chrono::milliseconds elapsed, std::chrono::milliseconds common) {
    const auto deadline = std::min(deadline_, common);
    if (running_ && elapsed >= deadline)
      interrupt(Ending::timed_out, formatted("{:g} s", std::chrono::duration<double>(deadline).count()));
  }

  // False while its process is still there.
  bool reap() {
    if (process_ > 0 && waitpid(process_, nullptr, WNOHANG) != 0) process_ = -1;
    return process_ <= 0;
  }

 private:
  void end_group() const {
    if (has_group_ && process_ > 0) kill(-process_, SIGKILL);
  }

  void notice_exit() {
    if (ended_) return interrupt(Ending::crashed, *ended_);
    int status = 0;
    if (waitpid(process_, &status, WNOHANG) != process_) return;
    process_ = -1;
    // It is judged on the next quiet round, since its last records may have come after the read above.
    ended_ = ending_text(status);
  }

  std::string name_;
  Blame blame_;
  bool reads_launch_;
  std::chrono::milliseconds deadline_;
  bool has_group_;
  const Supervision* supervision_;
  Case* seen_;
  pid_t process_ = -1;
  bool running_ = true;
  std::optional<std::string> ended_;
  Descriptor records_;
  Descriptor output_;
  std::string received_;
  std::string printed_;
  WorkerProgress progress_;
};

}  // namespace

bool is_needed(const Probe& probe, const Request& request) {
  if (probe.applies == nullptr) return true;
  note_step(formatted("the search for {}", probe.name));
  const bool applies = probe.applies(request);
  note_step("the check");
  return applies;
}

void collect(std::span<const Probe> probes, const Request& request, const Supervision& supervision, Case& seen) {
  // A caller that ignores SIGCHLD would leave no exit status to read.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  std::vector<Worker> workers;
  for (const auto& probe : probes) {
    if (is_needed(probe, request)) workers.emplace_back(probe, request, supervision, seen);
  }
  Stopwatch stopwatch;
  for (auto next_progress = slow_after;;) {
    note_progress();
    auto running = workers | std::views::filter(&Worker::running);
    const auto elapsed = stopwatch.elapsed();
    for (auto& worker : workers) worker.keep_deadline(elapsed, supervision.deadline);
    if (running.empty()) break;
    std::vector<pollfd> watched;
    std::vector<Step> steps;
    for (const auto& worker : running) {
      worker.add_descriptors(watched);
      append(steps, worker.steps());
    }
    if (elapsed >= next_progress && supervision.on_slow) {
      supervision.on_slow(steps, elapsed);
      next_progress = elapsed + tick;
    }
    const auto wait = std::ranges::any_of(running, &Worker::is_ending) ? 1ms : tick;
    poll(watched.data(), watched.size(), static_cast<int>(std::min(wait, supervision.deadline - elapsed).count()));
    for (auto& worker : workers) {
      if (worker.running()) worker.listen();
    }
  }
  // A worker that is stuck in the kernel never ends, so the wait has a limit.
  const auto limit = Clock::now() + longest_exit;
  while (!std::ranges::all_of(workers, &Worker::reap) && Clock::now() < limit) usleep(20);
}

}  // namespace gpuready
