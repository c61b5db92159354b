// The kinds of GPU that a cluster has, and how to ask for each.
#pragma once

#include "model/job_request.hpp"
#include "model/targets.hpp"

namespace gpuready {

// The parts of the script, or else one bare request for each partition that was named.
std::vector<Directives> jobs_asked_about(const Snapshot& snapshot, const Question& question);

// Null unless Slurm answered.
const Cluster* cluster_of(const Snapshot& snapshot);

// Nothing if the question is not about the cluster.
std::optional<Targets> cluster_targets(const Snapshot& snapshot, const Question& question);

// Adds the options that ask for it, in the site's way.
void ask_for(const Offer& offer, int gpus_per_node, int nodes, const SiteSettings& site, Directives& job);
// "--partition=gpu --gres=gpu:A40:1".
std::string request_text(const Offer& offer, const SiteSettings& site);

}  // namespace gpuready
