// Earlier results, reused only while every path that they were read from is unchanged.
#pragma once

#include "base/files.hpp"
#include "collect/probe.hpp"

namespace gpuready {

// It never fails: whatever goes wrong is a miss, or a result that is not kept.
class SoftwareCache {
 public:
  explicit SoftwareCache(const Request& request);

  [[nodiscard]] std::optional<SoftwareFacts> load() const;
  void store(const SoftwareFacts& facts, std::vector<Sighting> sightings) const;

 private:
  // All that a result depends on apart from files.
  std::string key_;
  std::string folder_;
  std::string path_;
};

}  // namespace gpuready
