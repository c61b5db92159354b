// The contract between the command line and every source of facts.
#pragma once

#include <chrono>
#include <mutex>

#include "facts/snapshot.hpp"

namespace gpuready {

struct Request {
  // Put before /proc, /sys, /dev and /etc. Empty except in tests and for a recorded machine.
  std::string root;
  Variables variables;
  Strings targets;
  bool use_cache = true;

  [[nodiscard]] std::string system_path(std::string_view path) const { return root + std::string(path); }
};

// A worker's line to the supervisor. Any thread may use it.
class Reporter {
 public:
  explicit Reporter(int descriptor) : descriptor_(descriptor) {}

  // Names a call before it is made, so that a hang or crash can be pinned on it. Each device has one step at a time.
  void step(std::string_view call, std::optional<int> device = std::nullopt);
  void end_steps(std::optional<int> device = std::nullopt) { step({}, device); }
  // The parts that are set replace those sent before, and survive whatever happens next.
  void publish(const Snapshot& facts);
  // The supervisor waits no longer.
  void finish();

 private:
  void send(char kind, std::string_view payload);

  int descriptor_;
  std::mutex mutex_;
};

// Ends a run of vendor calls at the first that fails. The probe catches it and records `why`.
struct CallFailed : std::exception {
  explicit CallFailed(Missing error) : why(std::move(error)) {}
  Missing why;
};

// A probe collects and never judges. It runs in a process of its own, where it may hang, crash or print.
struct Probe {
  std::string_view name;
  void (*collect)(const Request&, Reporter&);
};

}  // namespace gpuready
