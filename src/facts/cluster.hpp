// What Slurm says of its partitions and nodes.
#pragma once

#include "facts/host.hpp"

namespace gpuready {

struct Gres {
  std::string name;
  std::string type;
  int count = 1;
  GPUREADY_FIELDS(name, type, count)
};

// Nodes of one partition that are alike.
struct NodeGroup {
  std::string partition;
  // As Slurm writes them: "gpu[01-03],dgx01".
  std::string names;
  int nodes = 0;
  std::string state;
  int cores = 0;
  std::int64_t memory_megabytes = 0;
  std::vector<Gres> gres;
  Strings features;
  GPUREADY_FIELDS(partition, names, nodes, state, cores, memory_megabytes, gres, features)
};

// An unset limit is no limit, and an empty list allows all.
struct Partition {
  std::string name;
  bool is_default = false;
  // "up", "down", "drain" or "inact".
  std::string state;
  std::optional<std::int64_t> most_seconds;
  // The rest is read only for a script.
  std::optional<int> most_nodes;
  std::optional<std::int64_t> most_megabytes;
  Strings accounts;
  Strings qos;
  // Hidden, or kept for a group or a reservation.
  bool is_private = false;
  GPUREADY_FIELDS(name, is_default, state, most_seconds, most_nodes, most_megabytes, accounts, qos, is_private)
};

struct Cluster {
  std::vector<Partition> partitions;
  std::vector<NodeGroup> groups;
  std::optional<Version> release;
  // A submit plugin may choose the partition, or give meaning to a type that no node has.
  bool rewrites_jobs = false;
  // Empty if slurm.conf cannot be read here.
  std::string name;
  GPUREADY_FIELDS(partitions, groups, release, rewrites_jobs, name)
};

}  // namespace gpuready
