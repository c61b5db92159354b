// Lets the ranks of one launch on one node do each piece of work once.
#pragma once

#include "base/descriptor.hpp"
#include "collect/supervisor.hpp"

namespace gpuready {

// A small locked file on the node. What it holds serves each rank once, so that a second launch starts afresh.
class RankFile {
 public:
  // Where there is nowhere to keep it, it locks at once and holds nothing.
  RankFile(const std::string& key, int rank);

  bool lock(std::chrono::milliseconds patience);
  // These three need the lock.
  std::optional<std::string> take();
  void put(std::string content);
  void unlock();

 private:
  void write();

  struct Entry {
    std::string key;
    Timestamp written;
    std::vector<int> ranks;
    std::string content;
    GPUREADY_FIELDS(key, written, ranks, content)
  } entry_;
  int rank_;
  Descriptor file_;
};

// As collect. A probe for which `key_of` gives another rank the same text runs in only one of them; one with an empty
// key runs in each.
void collect_once(std::span<const Probe> probes, const Request& request, const Supervision& supervision, int rank,
                  const std::function<std::string(const Probe&)>& key_of, Snapshot& snapshot);

}  // namespace gpuready
