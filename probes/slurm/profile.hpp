// What surveys and jobs have seen of the cluster's nodes. The user's own is a file for each node, so that any number
// of jobs can write at once without a lock.
#pragma once

#include <expected>

#include "collect/probe.hpp"

namespace gpuready {

// Made if need be. Empty if the user has nowhere to keep it.
std::string state_folder(const Variables& variables, std::string_view name);

// The newest record of each node of this cluster, from the published profile and the user's own.
Profile read_profile(const Request& request, const std::string& cluster);

// A job sees only its own GPUs, so those that are known already are kept unless `is_whole`. A file that cannot be read
// is left alone: a newer release may have written it.
std::expected<void, std::string> remember_node(NodeRecord node, const Variables& variables, bool is_whole);

}  // namespace gpuready
