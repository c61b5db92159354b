// The kinds of GPU that a cluster has, and how to ask for each.
#pragma once

#include "model/destination.hpp"
#include "model/plugins.hpp"
#include "probes/slurm/model/job_request.hpp"

namespace gpuready {

// As requests_asked_about, with the options that choose nodes.
std::vector<Directives> jobs_asked_about(const Case& seen, const Question& question);

// Nothing if the question is not about the cluster.
std::optional<Destination> cluster_destination(const Case& seen, const Question& question);

// Adds the options that ask for it, in the site's way.
void ask_for(const Offer& offer, int gpus_per_node, int nodes, const SiteSettings& site, Directives& job);

}  // namespace gpuready
