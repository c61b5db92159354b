// The contract between the command line and every source of facts.
#pragma once

#include <chrono>
#include <functional>
#include <mutex>

#include "facts/case.hpp"
#include "facts/job.hpp"

namespace gpuready {

// What `job` is to write a script for.
struct JobDraft {
  // Empty for the active one.
  std::string environment;
  // A line of shell.
  std::string command;
};

// What `bench` is to time.
struct BenchOrder {
  std::vector<int> sizes{512, 1024, 2048, 4096};
  int repeats = 5;
  int threads = 0;
  bool uses_libraries = true;
  Strings library_folders;
  // The vendor's number for it.
  int device = 0;
};

struct Request {
  // Put before /proc, /sys, /dev and /etc. Empty except in tests and for a recorded machine.
  std::string root;
  Variables variables;
  Job job;
  Strings targets;
  // What is run in each, where that is known.
  std::map<std::string, Program> programs;
  bool use_cache = true;
  // False when devices are only to be listed.
  bool wants_trials = true;
  // A script's path, and its text if that is not to be read from there.
  std::string script;
  std::optional<std::string> script_text;
  std::optional<JobDraft> draft;
  // It is about to run here, and has no directives.
  bool is_wrapper = false;
  // Hidden partitions, limits and Slurm's release too.
  bool wants_limits = false;
  // What `run` is to become, without launchers such as srun and env.
  Strings command;
  // Why those launchers may start it in another setting, and the variables that they would take away from it.
  std::string launcher_doubt;
  Strings removed_variables;
  // The published profile, if the configuration names one.
  std::string profile;
  // With this, a device probe times one device rather than prove them all.
  std::optional<BenchOrder> bench;
  // Whether others are meant to read the environments. Unset, their storage is not looked at.
  std::optional<bool> is_shared;

  [[nodiscard]] bool may_compute() const { return wants_trials && !job.lacks_gpus(); }

  [[nodiscard]] std::string system_path(std::string_view path) const { return root + std::string(path); }
};

// A worker's line to the supervisor. Any thread may use it.
class Reporter {
 public:
  explicit Reporter(int descriptor) : descriptor_(descriptor) {}

  // Names a call before it is made, so that a hang or crash can be pinned on it. Each device has one step at a time.
  void step(std::string_view call, std::optional<int> device = std::nullopt, Party party = Party::gpuready);
  void end_steps(std::optional<int> device = std::nullopt) { step({}, device); }
  // The parts that are set replace those sent before, and survive whatever happens next.
  void publish(const Snapshot& facts);

  template <class Facts>
  void publish_own(const Facts& facts) {
    Snapshot snapshot;
    snapshot.node.keep(facts);
    publish(snapshot);
  }

  // The supervisor waits no longer.
  void finish();

 private:
  void send(char kind, std::string_view payload);

  int descriptor_;
  std::mutex mutex_;
};

// What a probe's answer depends on, and so which ranks of a node can share it.
enum class Sharing : std::uint8_t { never, by_node, by_variables, by_software };

// A probe collects and never judges. It runs in a process of its own, where it may hang, crash or print.
struct Probe {
  std::string name;
  std::function<void(const Request&, Reporter&)> collect;
  // A quick look, without a worker, at whether there is anything to collect. Null means always.
  bool (*applies)(const Request&) = nullptr;
  // Where it is not worth waiting as long as for the others.
  std::chrono::milliseconds deadline = std::chrono::milliseconds::max();
  // They and whatever they start end with the worker.
  bool starts_programs = false;
  // It waits longest, so among ranks it begins first.
  bool starts_first = false;
  // If it does not finish, that is kept with the launch, and not with the node.
  bool reads_launch = false;
  Blame blame = Blame::gpuready;
  Sharing sharing = Sharing::by_variables;
  // What else its answer depends on.
  std::string subject;
  // It is not to be repeated for a rank that comes late: it touches devices, or is slow.
  bool is_costly = true;
};

}  // namespace gpuready
