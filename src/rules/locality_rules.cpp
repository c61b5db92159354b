// Whether a task's cores suit its device, and its ranks the devices.
#include "base/lists.hpp"
#include "facts/allocation.hpp"
#include "model/placement.hpp"
#include "rules/rules.hpp"

namespace gpuready {
namespace {

bool overlap(const std::vector<int>& some, const std::vector<int>& others) {
  return std::ranges::find_first_of(some, others) != some.end();
}

std::optional<Finding> judge_distance(const Case& context, const std::vector<Device>& devices,
                                      const std::vector<int>& cores) {
  const auto is_far = [&](const Device& device) {
    const auto* locality = locality_of(context.snapshot, device);
    return locality != nullptr && !locality->cores.empty() && !overlap(cores, locality->cores);
  };
  // One process with devices on every socket cannot be near them all.
  if (!std::ranges::all_of(devices, is_far)) return std::nullopt;
  const auto& locality = *locality_of(context.snapshot, devices.front());
  const bool by_slurm = in_job(context.variables());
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

std::optional<Finding> judge_count(const Case& context, const std::vector<Device>& devices, const Limits& limits) {
  const int asked = parse_number(context.variables()["SLURM_CPUS_PER_TASK"]).value_or(0);
  const bool was_lost =
      rank_of(context.variables()) && limits.cores < std::min(asked, context.snapshot.node.host->cores);
  if (!in_job(context.variables()) || (!was_lost && limits.cores > 1 && limits.cores > std::ssize(devices) / 2))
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

std::optional<Finding> judge_spread(const Case& context, const std::vector<int>& cores) {
  const auto& topology = context.snapshot.node.topology;
  const auto rank = rank_of(context.variables());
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

void judge_locality(const Case& context, Report& report) {
  const auto& limits = context.snapshot.context.limits;
  const auto devices = own_devices(context.devices, context.variables());
  if (!limits || devices.empty() || in_job_without_gpus(context.variables())) return;
  const auto& topology = context.snapshot.node.topology;
  if (topology && !*topology && !context.question.expects_trials) {
    report.findings.push_back(
        {.code = "locality-unknown",
         .status = Status::not_checked,
         .subject = "hwloc",
         .summary = topology->is(Absence::absent)
                        ? "NUMA nodes and near cores are unknown: there is no libhwloc.so.15"
                        : formatted("NUMA nodes and near cores are unknown: {} failed", topology->why().call),
         .fixes = {advice("Load an hwloc 2 module, or ask the admins to install it.")}});
  }
  report.add(judge_distance(context, devices, limits->affinity));
  report.add(judge_count(context, devices, *limits));
  report.add(judge_spread(context, limits->affinity));
}

void judge_ranks(const Case& context, Report& report) {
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
  if (std::ranges::any_of(context.devices, [](const Device& device) { return device.tiles.size() > 1; })) {
    const auto layout = intel_layout(context.snapshot.node.level_zero.value(), context.variables());
    Strings entries;
    for (const auto& device :
         apply_affinity_mask(context.variables()["ZE_AFFINITY_MASK"], layout.hierarchy, layout.tiles).devices)
      entries.push_back(formatted("{}.*", device.card));
    const auto mask = context.variables()["ZE_AFFINITY_MASK"];
    const auto flat =
        meant_affinity_mask(mask.contains('.') ? std::string(mask) : join(entries, ","), Hierarchy::FLAT, layout.tiles);
    finding.evidence.emplace_back("Under COMPOSITE a card is one device, however many of its tiles the mask lists.");
    finding.fixes.insert(finding.fixes.begin(), command(formatted("export ZE_FLAT_DEVICE_HIERARCHY=FLAT{}",
                                                                  mask.empty() ? "" : " ZE_AFFINITY_MASK=" + flat)));
  }
  report.findings.push_back(std::move(finding));
}

}  // namespace gpuready
