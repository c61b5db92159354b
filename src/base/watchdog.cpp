#include "base/watchdog.hpp"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <thread>

#include "base/process.hpp"
#include "base/signals.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"

namespace gpuready {
namespace {

using namespace std::chrono_literals;

constexpr auto tick = 100ms;

// Shared with the watcher, which may be another process.
struct Pulse {
  std::atomic<unsigned> beats = 0;
  std::atomic<bool> is_abandoned = false;
  std::atomic<bool> has_finished = false;
  std::atomic<int> result = -1;
  std::atomic<int> watchers = 0;
  std::array<char, 512> step{};
};

// Like a signal handler, it belongs to the whole process.
Pulse* own_pulse = nullptr;

Pulse* make_pulse() {
  void* memory = mmap(nullptr, sizeof(Pulse), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return memory == MAP_FAILED ? nullptr : new (memory) Pulse;
}

// True if the pulse stops before `has_ended`, which waits for up to a tick, says so.
template <class Wait>
bool stalls(const Pulse& pulse, std::chrono::milliseconds patience, Wait has_ended) {
  // A tiny --timeout is meant for waits, and must leave time to compute.
  patience = std::max<std::chrono::milliseconds>(patience, 1s);
  Stopwatch silence;
  for (unsigned heard = pulse.beats; !has_ended();) {
    if (const unsigned beats = pulse.beats; std::exchange(heard, beats) != beats) silence = {};
    if (silence.elapsed() > patience) return true;
  }
  return false;
}

std::optional<int> result_of(const Pulse& pulse) {
  return pulse.result < 0 ? std::nullopt : std::optional(pulse.result.load());
}

std::string stall_text(const Pulse& pulse, std::chrono::milliseconds patience) {
  return formatted("{} did not finish in {:g} s", pulse.step.data(), std::chrono::duration<double>(patience).count());
}

[[noreturn]] void work_as_child(Pulse& pulse, pid_t parent, const std::function<void()>& work) {
  prepare_child(parent, SIGKILL);
  own_pulse = &pulse;
  try {
    work();
  } catch (const std::exception& error) {
    note_step(formatted("{} ({})", pulse.step.data(), error.what()));
    _exit(1);
  }
  pulse.has_finished = true;
  _exit(0);
}

}  // namespace

void note_step(std::string_view step) {
  if (own_pulse == nullptr) return;
  auto& text = own_pulse->step;
  text.at(step.copy(text.data(), text.size() - 1)) = '\0';
  note_progress();
}

void note_progress() {
  if (own_pulse != nullptr) ++own_pulse->beats;
}

void stop_watching() {
  if (own_pulse == nullptr) return;
  own_pulse->has_finished = true;
  // The watcher is already speaking in this thread's place.
  while (own_pulse->is_abandoned) std::this_thread::sleep_for(tick);
}

void note_result(int result) {
  if (own_pulse != nullptr) own_pulse->result = result;
}

void exit_if_stalled(std::chrono::milliseconds patience, std::function<int(const Watched&)> conclude) {
  own_pulse = make_pulse();
  if (own_pulse == nullptr) return;
  const auto watch = [patience, conclude = std::move(conclude), pulse = own_pulse] {
    ++pulse->watchers;
    pulse->watchers.notify_one();

    const auto has_ended = [&] {
      std::this_thread::sleep_for(tick);
      return pulse->has_finished.load();
    };
    if (!stalls(*pulse, patience, has_ended)) return;
    pulse->is_abandoned = true;
    if (!pulse->has_finished) _exit(conclude({result_of(*pulse), stall_text(*pulse, patience)}));
    pulse->is_abandoned = false;
  };
  // The main thread holds these back at times, and then this one must not take them.
  const HeldSignals held({SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ});
  try {
    std::thread(watch).detach();
    // A thread takes locks as it starts, and a worker forked just then would find them held for good.
    own_pulse->watchers.wait(0);
  } catch (const std::system_error&) {
    own_pulse = nullptr;
  }
}

Watched run_watched(std::chrono::milliseconds patience, const std::function<void()>& work) {
  auto* pulse = make_pulse();
  // A caller that ignores SIGCHLD would leave no exit status to read.
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  const auto parent = getpid();
  const pid_t child = pulse == nullptr ? -1 : fork();
  if (child == 0) work_as_child(*pulse, parent, work);
  Watched watched;
  if (child < 0) {
    watched.trouble = "no process could be started for the check: " + lower(std::generic_category().message(errno));
  } else {
    const HeldSignals held({SIGCHLD});
    int status = 0;
    const auto has_ended = [&] {
      if (waitpid(child, &status, WNOHANG) != 0) return true;
      static_cast<void>(held.sleep_until_one(tick));
      return waitpid(child, &status, WNOHANG) != 0;
    };
    if (stalls(*pulse, patience, has_ended)) {
      watched.trouble = stall_text(*pulse, patience);
      kill(child, SIGKILL);
      // One that is stuck in the kernel never ends.
      for (int tries = 0; tries < 5 && !has_ended();) ++tries;
    } else if (!pulse->has_finished) {
      watched.trouble = formatted("{} ended with {}", pulse->step.data(), ending_text(status));
    }
    watched.result = result_of(*pulse);
  }
  static_cast<void>(std::signal(SIGCHLD, on_child));
  return watched;
}

}  // namespace gpuready
