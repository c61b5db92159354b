#pragma once

#include "collect/probe.hpp"

namespace gpuready {

bool has_slurm(const Request& request);

// One query of the controller, and a second beside it if limits are wanted.
void collect_cluster(const Request& request, Reporter& reporter);

// From the lines of sinfo, in the format that collect_cluster asks for.
Cluster read_node_groups(std::string_view listing);

}  // namespace gpuready
