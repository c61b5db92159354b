// Which nodes a job's options could be given.
#pragma once

#include "facts/cluster.hpp"
#include "probes/slurm/model/directives.hpp"

namespace gpuready {

struct GpuRequest {
  const Directive* directive = nullptr;
  // "gpu", "shard" or "mps".
  std::string kind;
  std::string type;
  int count = 1;

  [[nodiscard]] bool is_total() const { return directive->option == "gpus"; }
  // The directive's value, with another type or count.
  [[nodiscard]] std::string value_with(std::string_view new_type, int new_count) const;
};

// It points into `job`.
std::optional<GpuRequest> gpu_request(const Directives& job);

// The header of a script, overridden by the SBATCH_ variables.
Header effective_header(std::string_view script, const Variables& variables);

// In the order in which they are tried.
enum class Demand : std::uint8_t { partition, nodelist, constraint, gpu, type, gpu_count, cores, memory, none };

struct Match {
  // Those that meet every demand before `unmet`.
  std::vector<const NodeGroup*> groups;
  Demand unmet = Demand::none;
};

Match match_nodes(const Cluster& cluster, const Directives& job);

// What each node must have.
int gpus_per_node(const Directives& job);
std::int64_t cores_per_node(const Directives& job);
std::int64_t megabytes_per_node(const Directives& job);

int count_gpus(const NodeGroup& group, std::string_view kind = "gpu", std::string_view type = "");
bool is_in_service(const NodeGroup& group);
std::vector<std::string_view> features_in(std::string_view constraint);

// Those of sbatch's variables that bear on which nodes a job can get.
inline constexpr std::string_view overriding_variables =
    "SBATCH_PARTITION SBATCH_GRES SBATCH_GPUS SBATCH_GPUS_PER_NODE SBATCH_TIMELIMIT SBATCH_ACCOUNT SBATCH_QOS "
    "SBATCH_CONSTRAINT SBATCH_RESERVATION SBATCH_CLUSTERS";

}  // namespace gpuready
