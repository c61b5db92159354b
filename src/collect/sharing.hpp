// Lets the ranks of one launch on one node do each piece of work once.
#pragma once

#include "base/descriptor.hpp"
#include "collect/supervisor.hpp"

namespace gpuready {

// This process among the ranks of its node.
struct Sharer {
  int rank = 0;
  bool tidies_up = false;
  // The same for every rank of one launch on this node.
  std::string launch;
  // The launcher has given the launch a name that no other has.
  bool is_launch_named = false;
  std::chrono::system_clock::time_point started;
};

// `fresh` takes only what was written after this rank had started, which no earlier launch can have left.
enum class Reuse : std::uint8_t { fresh, recent };

// A small locked file on the node. What it holds serves each rank once.
class RankFile {
 public:
  // Where there is nowhere to keep it, it locks at once and holds nothing.
  RankFile(const std::string& key, const Sharer& sharer, Reuse reuse);

  bool lock(std::chrono::milliseconds patience);
  // These three need the lock.
  std::optional<std::string> take();
  void put(std::string content);
  void unlock();

 private:
  void write();

  struct Entry {
    std::string key;
    std::int64_t written_microseconds = 0;
    std::vector<int> ranks;
    std::string content;
    GPUREADY_FIELDS(key, written_microseconds, ranks, content)
  } entry_;
  int rank_;
  std::chrono::system_clock::time_point oldest_;
  Descriptor file_;
};

// As collect. A probe that has the same key in another rank runs in only one of them. An empty key is like no other.
void collect_once(std::span<const Probe> probes, const Request& request, const Supervision& supervision,
                  const Sharer& sharer, const std::function<std::string(const Probe&)>& key_of, Case& seen);

}  // namespace gpuready
