#pragma once

#include "facts/record.hpp"
#include "facts/site.hpp"

namespace gpuready {

// `gate` is `run`, which judges only what this job has. A `visit` is a survey's job.
GPUREADY_ENUM(Purpose, check, gate, job, map, device, bench, visit)

// What the user asked.
struct Question {
  Purpose purpose = Purpose::check;
  Strings gpus;
  Strings partitions;
  // From --node.
  std::vector<NodeRecord> nodes;
  SiteSettings site;
  // For `job`: the script has no request yet, and any GPU type may be chosen.
  bool is_choosing = false;
  std::optional<Version> driver;
  // A vendor's back end, "any", or nothing.
  std::string require;
  // For `map`: the ranks on one node.
  int ranks = 0;
  GPUREADY_FIELDS(purpose, gpus, partitions, nodes, site, is_choosing, driver, require, ranks)

  [[nodiscard]] bool is_gate() const { return purpose == Purpose::gate; }
  [[nodiscard]] bool expects_trials() const { return purpose != Purpose::map && purpose != Purpose::device; }
};

}  // namespace gpuready
