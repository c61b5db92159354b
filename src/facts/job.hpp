// What a scheduler and a launcher tell a process about itself.
#pragma once

#include "base/fields.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"

namespace gpuready {

// The GPUs that this script or task was given on this node.
struct Grant {
  std::size_t count = 0;
  // By the node's numbering. Empty where the scheduler does not say, as with --gpu-bind=none.
  std::vector<int> own;
  // With those of the whole job, where they are known.
  std::vector<int> allowed;
  // The variable that lists `own`.
  std::string variable;
  GPUREADY_FIELDS(count, own, allowed, variable)
};

struct Rank {
  int global = 0;
  // Within its node.
  int local = 0;
  // The variable that gave `global`, which tells the launcher.
  std::string variable;
  GPUREADY_FIELDS(global, local, variable)
};

// Set where the scheduler does not count GPUs, and a job has those of its nodes.
inline constexpr const char* whole_nodes_variable = "GPUREADY_WHOLE_NODES";

// A count is 0 where nothing says.
struct Job {
  // Empty outside a job, where only `rank` can be set.
  std::string scheduler;
  std::string id;
  std::string node;
  std::string cluster;
  // Empty in the batch script itself, and in an interactive shell.
  std::string step;
  int restarts = 0;
  Grant grant;
  bool has_whole_nodes = false;
  // Other jobs are meant to be on its GPUs.
  bool shares_gpus = false;
  // By the innermost launcher, and by the scheduler's own.
  std::optional<Rank> rank;
  std::optional<Rank> task;
  int tasks_on_node = 0;
  int gpus_on_node = 0;
  int cores_on_node = 0;
  int cores_per_task = 0;
  std::uint64_t memory_bytes = 0;
  GPUREADY_FIELDS(scheduler, id, node, cluster, step, restarts, grant, has_whole_nodes, shares_gpus, rank, task,
                  tasks_on_node, gpus_on_node, cores_on_node, cores_per_task, memory_bytes)

  [[nodiscard]] bool exists() const { return !scheduler.empty(); }
  [[nodiscard]] bool is_held_to_grant() const { return exists() && (!has_whole_nodes || grant.count > 0); }
  // Without device cgroups such a job still sees the node's GPUs, which are other people's.
  [[nodiscard]] bool lacks_gpus() const { return is_held_to_grant() && grant.count == 0; }

  // Whether the value of a vendor's mask names only what the scheduler itself may have put there.
  [[nodiscard]] bool allows(std::string_view mask) const {
    return !mask.empty() && std::ranges::all_of(words(mask, ", "), [&](auto item) {
      // A UUID can only have come from the scheduler, or from someone who meant that very device.
      const auto index = parse_number(before(item, "."));
      return !index || contains(grant.allowed, *index);
    });
  }
};

}  // namespace gpuready
