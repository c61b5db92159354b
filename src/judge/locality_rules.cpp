// Whether a task's cores suit its device, and its ranks the devices.
#include "judge/rules.hpp"
#include "model/placement.hpp"

namespace gpuready {
namespace {

bool overlap(const std::vector<int>& some, const std::vector<int>& others) {
  return std::ranges::find_first_of(some, others) != some.end();
}

std::optional<Finding> judge_distance(const Context& context, const std::vector<Device>& devices,
                                      const std::vector<int>& cores) {
  const auto is_far = [&](const Device& device) {
    const auto* locality = locality_of(context.seen, device);
    return locality != nullptr && !locality->cores.empty() && !overlap(cores, locality->cores);
  };
  // One process with devices on every socket cannot be near them all.
  if (!std::ranges::all_of(devices, is_far)) return std::nullopt;
  const auto& locality = *locality_of(context.seen, devices.front());
  const bool by_slurm = context.job.exists();
  return Finding{
      .code = "cores-far",
      .status = Status::warn,
      .subject = devices.front().label(),
      .summary = formatted("this task's cores ({}) are far from {}", ranges_text(cores), devices.front().label()),
      .evidence = {formatted("That device is on NUMA node {}, with cores {}. Every copy to it crosses between sockets.",
                             ranges_text(locality.numa_nodes), ranges_text(locality.cores))},
      .fixes = {advice(by_slurm
                           ? "Add --gres-flags=enforce-binding to the job, and --gpu-bind=closest to srun."
                           : formatted("Start it under: numactl --cpunodebind={}", ranges_text(locality.numa_nodes)))}};
}

std::optional<Finding> judge_count(const Context& context, const std::vector<Device>& devices, const Limits& limits) {
  const int asked = context.job.cores_per_task;
  const bool was_lost = context.job.rank && limits.cores < std::min(asked, context.seen.node.host->cores);
  if (!context.job.exists() || (!was_lost && limits.cores > 1 && limits.cores > std::ssize(devices) / 2))
    return std::nullopt;
  return Finding{
      .code = "cores-too-few",
      .status = Status::warn,
      .subject = "this task",
      .summary = formatted("this task has {} to feed {}", counted(static_cast<std::size_t>(limits.cores), "core"),
                           counted(devices.size(), "device")),
      .evidence = {was_lost
                       ? formatted("The job asked for {}, which srun does not inherit in Slurm 22.05 and 23.02.", asked)
                       : "Loading data would leave the device idle."},
      .fixes = {advice(formatted("Add --cpus-per-task={} to {}.", was_lost ? asked : 4 * std::ssize(devices),
                                 was_lost ? "the srun line too" : "the job and to its srun line"))}};
}

std::optional<Finding> judge_spread(const Context& context, const std::vector<int>& cores) {
  const auto& topology = context.seen.node.topology;
  const auto rank = context.job.rank;
  // Only a second rank shows that there are several. With two domains the cost has not been seen to matter.
  if (!rank || rank->local == 0 || !topology || !*topology) return std::nullopt;
  const auto spanned =
      std::ranges::count_if((*topology)->domains, [&](const auto& domain) { return overlap(cores, domain); });
  if (spanned < 4) return std::nullopt;
  return Finding{.code = "rank-unbound",
                 .status = Status::warn,
                 .subject = "this task",
                 .summary = formatted("rank {} is free to move among {} NUMA nodes", rank->global, spanned),
                 .fixes = {advice("Bind each rank to one: srun --cpu-bind=ldoms, or mpirun --bind-to numa.")}};
}

}  // namespace

void judge_locality(const Context& context, Findings& findings) {
  const auto& limits = context.seen.node.limits;
  const auto devices = own_devices(context.devices, context.job);
  if (!limits || devices.empty() || context.job.lacks_gpus()) return;
  const auto& topology = context.seen.node.topology;
  if (topology && !*topology && !context.question.expects_trials()) {
    findings.push_back(
        {.code = "locality-unknown",
         .status = Status::not_checked,
         .subject = "hwloc",
         .summary = topology->is(Absence::absent)
                        ? "NUMA nodes and near cores are unknown: there is no libhwloc.so.15"
                        : formatted("NUMA nodes and near cores are unknown: {} failed", topology->why().call),
         .fixes = {advice("Load an hwloc 2 module, or ask the admins to install it.")}});
  }
  add_if_any(findings, judge_distance(context, devices, limits->affinity));
  add_if_any(findings, judge_count(context, devices, *limits));
  add_if_any(findings, judge_spread(context, limits->affinity));
}

void judge_ranks(const Context& context, Findings& findings) {
  const auto ranks = static_cast<std::size_t>(context.question.ranks);
  if (ranks <= context.devices.size()) return;
  Finding finding{
      .code = "ranks-outnumber-devices",
      .status = Status::warn,
      .subject = "--ranks",
      .summary = formatted("{} would share {}", counted(ranks, "rank"), counted(context.devices.size(), "device")),
      .evidence = {formatted("Code that uses its local rank as the device's index fails from rank {} on.",
                             context.devices.size())},
      .fixes = {advice(formatted("Start {} on each node.", counted(context.devices.size(), "rank")))}};
  if (const auto explain =
          context.devices.empty() ? nullptr : vendor_named(context.devices.front().vendor).explain_crowding)
    explain(context, finding);
  findings.push_back(std::move(finding));
}

}  // namespace gpuready
