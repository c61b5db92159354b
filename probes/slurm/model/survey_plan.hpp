#pragma once

#include "facts/survey.hpp"

namespace gpuready {

// The nodes to visit: all, or enough to cover each kind in each partition. Those that can take no job are listed too.
std::vector<Visit> plan_survey(const Cluster& cluster, const Strings& partitions, bool visits_all);

}  // namespace gpuready
