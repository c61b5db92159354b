// What Slurm granted, against what this process sees.
#include <numeric>

#include "base/lists.hpp"
#include "facts/allocation.hpp"
#include "model/placement.hpp"
#include "rules/blame.hpp"
#include "rules/rules.hpp"

namespace gpuready {
namespace {

const char* mask_of(Vendor vendor) { return names_of(vendor).mask; }

std::string numbers_text(const std::vector<int>& numbers) {
  return join(mapped(numbers, [](int number) { return std::to_string(number); }), ",");
}

Finding judge_withheld(const Case& context, Vendor vendor, const std::vector<int>& withheld) {
  const auto grant = grant_of(context.variables());
  const auto* mask = mask_of(vendor);
  const bool has_mask = context.variables().has(mask);
  const auto labels =
      listed(mapped(withheld, [&](int index) { return formatted("{} {}", names_of(vendor).noun, index); }));
  Finding finding{
      .code = "gpu-outside-grant",
      // Most programs use only the first device.
      .status = !grant.allowed.empty() && (has_mask || withheld.front() == 0) ? Status::fail : Status::warn,
      .subject = mask,
      .summary = formatted("{} {} GPUs that were not granted to this job",
                           has_mask ? assignment(context, mask) : formatted("{} is unset, which", mask),
                           has_mask ? "selects" : "exposes"),
      .evidence = {grant.allowed.empty()
                       ? formatted("Slurm granted {} here, and does not say which.", grant.count)
                       : formatted("Slurm granted number {} of this node.", numbers_text(grant.allowed)),
                   formatted("What this process calls {} may be in use by others, and {} not touched.", labels,
                             withheld.size() == 1 ? "was" : "were")},
      .fixes = {
          advice(has_mask ? formatted("Remove the line that sets {}: Slurm sets it for the job.", mask)
                          : formatted("Leave {} as Slurm sets it: no `unset`, --gpu-bind=none or --cleanenv.", mask))}};
  if (!grant.own.empty() && vendor != Vendor::intel)
    finding.fixes.push_back(
        command(formatted("export {}=${}", mask, in_step(context.variables()) ? "SLURM_STEP_GPUS" : "SLURM_JOB_GPUS")));
  return finding;
}

Finding judge_nothing_visible(const Case& context, const Grant& grant) {
  Finding finding{
      .code = "grant-not-visible",
      .status = Status::fail,
      .owner = Owner::node,
      .subject = "the job",
      .summary = formatted("Slurm granted {}, but no driver shows one", counted(grant.count, "GPU")),
      .evidence = {"The job would run on the CPU, or stop at its first GPU call."},
      .fixes = node_fixes(context, "Ask the admins to compare the node's gres.conf with its devices and drivers.")};
  const auto* mask = mask_of(Vendor::nvidia);
  // A UUID may be left over from another job or node.
  const bool is_doubtful = context.variables()[mask].contains('-') ||
                           (context.variables().has(mask) && !keeps_to_grant(context.variables(), mask));
  if (context.in_container()) {
    finding.owner = Owner::user;
    finding.fixes = {advice("Start the container with the host's driver: apptainer exec --nv, or --rocm.")};
  } else if (is_doubtful && context.snapshot.node.cuda && context.snapshot.node.cuda->library) {
    finding.owner = Owner::user;
    finding.evidence.push_back(assignment(context, mask) + " names none of the GPUs that the driver has.");
    finding.fixes = {advice("Remove the line that sets CUDA_VISIBLE_DEVICES.")};
  }
  return finding;
}

// Whether the job's own settings, and not the node, account for seeing fewer.
bool is_narrowed(const Case& context, Vendor vendor, const Grant& grant) {
  const auto& variables = context.variables();
  const auto value = variables[mask_of(vendor)];
  // Several variables stack there.
  if (vendor == Vendor::amd && (variables.has("HIP_VISIBLE_DEVICES") || variables.has("CUDA_VISIBLE_DEVICES")))
    return true;
  if (!variables.has(mask_of(vendor))) return false;
  std::vector<int> from_zero(std::min<std::size_t>(grant.count, 1024));
  std::iota(from_zero.begin(), from_zero.end(), 0);
  const bool is_slurms = value == numbers_text(grant.own) || value == numbers_text(from_zero) ||
                         (value.starts_with("GPU-") && words(value, ",").size() == grant.count);
  return !is_slurms || vendor == Vendor::intel;
}

std::optional<Finding> judge_fewer(const Case& context, const Grant& grant, const std::vector<Device>& devices) {
  const auto vendor = devices.front().vendor;
  std::size_t seen = 0;
  for (const auto& device : devices) seen += device.tiles.size();
  if (seen >= grant.count) return std::nullopt;
  const auto* mask = mask_of(vendor);
  Finding finding{
      .code = "gpus-unused",
      .status = Status::warn,
      .subject = "the job",
      .summary = formatted("Slurm granted {}, and this process sees {}", counted(grant.count, "GPU"), seen)};
  const auto value = context.variables()[mask];
  if (value.contains("MIG-") || devices.front().name.contains("MIG")) {
    finding.evidence = {"A process can use only one MIG instance before driver 570."};
    finding.fixes = {advice("Ask for one instance, for whole GPUs, or start a task for each instance.")};
  } else if (is_narrowed(context, vendor, grant)) {
    // Each rank may keep one for itself.
    if (rank_of(context.variables())) return std::nullopt;
    finding.evidence = {context.variables().has(mask) ? assignment(context, mask) + " hides the rest."
                                                      : "A visibility variable hides the rest."};
    finding.fixes = {advice(formatted("Remove the line that sets it, or ask for only {}.", counted(seen, "GPU")))};
  } else {
    finding.code = "grant-not-visible";
    finding.status = Status::fail;
    finding.owner = Owner::node;
    finding.fixes =
        node_fixes(context, "Ask the admins to compare the node's gres.conf with the GPUs that its driver shows.");
  }
  return finding;
}

// An srun step can be left with fewer GPUs than its job, or with none.
std::optional<Finding> judge_step(const Case& context, const Grant& grant) {
  const auto& variables = context.variables();
  const auto of_job = words(variables["SLURM_JOB_GPUS"], ",").size();
  if (!in_step(variables) || of_job == 0) return std::nullopt;
  if (grant.count == 0 && !gpu_software(context, true).empty() && context.question.gpus.empty()) {
    return Finding{.code = "step-without-gpu",
                   .status = gpu_software(context, false).empty() ? Status::warn : Status::fail,
                   .subject = "the step",
                   .summary = formatted("the job has {}, but this srun step was given none", counted(of_job, "GPU")),
                   .fixes = {advice(formatted("Add --gres=gpu:{} to the srun line.", of_job)),
                             advice("If it is meant to use only the CPU, add --gpu none to gpuready.")}};
  }
  const auto per_node = variables["SLURM_GPUS_PER_NODE"];
  if (grant.count == 0 || variables["SLURM_JOB_NUM_NODES"] != "1" ||
      parse_number<std::size_t>(per_node.substr(per_node.rfind(':') + 1)).value_or(of_job) >= of_job)
    return std::nullopt;
  return Finding{.code = "gpus-unused",
                 .status = Status::warn,
                 .subject = "the step",
                 .summary = formatted("the job has {}, and {} leaves this step {}", counted(of_job, "GPU"),
                                      assignment(context, "SLURM_GPUS_PER_NODE"), grant.count),
                 .evidence = {"srun inherits that variable, also from the shell that submitted the job."},
                 .fixes = {command("unset SLURM_GPUS_PER_NODE")}};
}

}  // namespace

void judge_grant(const Case& context, Report& report) {
  const auto& snapshot = context.snapshot;
  if (!in_job(context.variables()) || snapshot.script) return;
  const auto grant = grant_of(context.variables());
  report.add(judge_step(context, grant));
  for (const auto vendor : all_vendors) {
    if (const auto found = snapshot.withheld.find(std::string(names_of(vendor).probe));
        found != snapshot.withheld.end())
      report.add(judge_withheld(context, vendor, found->second));
  }
  const auto is_driver_lost = [&](Vendor vendor) {
    return snapshot.interruptions.contains(std::string(names_of(vendor).probe));
  };
  const bool is_explained =
      contains(report.findings, Status::fail, &Finding::status) || std::ranges::any_of(all_vendors, is_driver_lost);
  if (grant.count == 0 || !snapshot.node.cuda || is_explained) return;
  // A model that gpuready does not know is the job's GPU, unless there is a better candidate.
  auto devices = filtered(context.devices, [](const Device& device) { return !device.incidental; });
  if (devices.empty()) devices = context.devices;
  auto finding = devices.empty() ? judge_nothing_visible(context, grant) : judge_fewer(context, grant, devices);
  // It says more than the driver's own guess at the same thing.
  if (finding && finding->status == Status::fail) {
    std::erase_if(report.findings, [](const Finding& other) {
      return other.code == "no-visible-device" || other.code == "visible-devices-misread" ||
             other.code == "gpu-missing";
    });
  }
  if (!contains(report.findings, "visible-devices-misread", &Finding::code)) report.add(std::move(finding));
}

}  // namespace gpuready
