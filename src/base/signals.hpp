#pragma once

#include <chrono>
#include <csignal>
#include <initializer_list>
#include <optional>

namespace gpuready {

// Holds signals back from this thread while something is put in order. Those that came are delivered at the end.
class HeldSignals {
 public:
  explicit HeldSignals(std::initializer_list<int> signals) {
    sigemptyset(&held_);
    for (const int number : signals) {
      // One that is ignored, as under nohup, would be kept while it is blocked.
      struct sigaction action{};
      if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) sigaddset(&held_, number);
    }
    pthread_sigmask(SIG_BLOCK, &held_, &earlier_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals(HeldSignals&&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  HeldSignals& operator=(HeldSignals&&) = delete;
  ~HeldSignals() { pthread_sigmask(SIG_SETMASK, &earlier_, nullptr); }

  // Takes the first of them that comes in that time, and gives its number.
  [[nodiscard]] std::optional<int> sleep_until_one(std::chrono::milliseconds time) const {
    const timespec limit{.tv_sec = time.count() / 1000, .tv_nsec = time.count() % 1000 * 1'000'000};
    const int number = sigtimedwait(&held_, nullptr, &limit);
    return number < 0 ? std::nullopt : std::optional(number);
  }

  // False as soon as one of them has come. It is still delivered at the end.
  [[nodiscard]] bool sleep(std::chrono::milliseconds time) const {
    const auto number = sleep_until_one(time);
    return !number || raise(*number) != 0;
  }

  static void discard(int number) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    const timespec no_wait{};
    sigtimedwait(&one, nullptr, &no_wait);
  }

 private:
  sigset_t held_{};
  sigset_t earlier_{};
};

}  // namespace gpuready
