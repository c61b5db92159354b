// From an order to the case that is judged. Only this folder starts probes.
#pragma once

#include "engine/order.hpp"
#include "judge/report.hpp"

namespace gpuready {

// A script with the software that it starts, a container, or this machine. The host is always included.
Case observe(Order order);
// What `check` wants for a question.
Wanted wanted_for(const Question& question, const Job& job);
// A case for each script and each image among the order's TARGETs, after one that the others share.
std::vector<Case> observe_targets(Order order);
Case observe_cluster(Order order);
Case observe_files(const Order& order);
// A node of cards with that many tiles each, which is not here.
Case imagine_node(const Order& order, int cards, int tiles);

// The part of a container's case that runs inside. It reads its orders from stdin, and gives what to print.
std::string answer_from_container();
// This process's variables, and what they say of its job.
Request request_from_here();
// In a job whose GPUs work, outside any container, it stores what the node has. It never fails, and never waits long.
void refresh_profile(const Order& order, const Case& seen);
// Sets whole_nodes_variable where the scheduler counts no GPUs, so that workers, containers and the command see that.
void note_whole_nodes(const SiteSettings& site);

}  // namespace gpuready
