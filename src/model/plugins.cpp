#include "model/plugins.hpp"

namespace gpuready {
namespace {

const Plugins& plugins() {
  static const auto all = listed_plugins();
  return all;
}

// The innermost launcher first.
std::optional<Rank> launcher_rank(const Variables& variables) {
  constexpr std::array launchers{
      std::pair("RANK", "LOCAL_RANK"), std::pair("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"),
      std::pair("PALS_RANKID", "PALS_LOCAL_RANKID"), std::pair("PMI_RANK", "MPI_LOCALRANKID")};
  for (const auto& [global_name, local_name] : launchers) {
    const auto global = parse_number(variables[global_name]);
    const auto local = parse_number(variables[local_name]);
    if (global >= 0 && local >= 0) return Rank{*global, *local, global_name};
  }
  return std::nullopt;
}

}  // namespace

const std::vector<Vendor>& vendors() { return plugins().vendors; }
const std::vector<Scheduler>& schedulers() { return plugins().schedulers; }

const Vendor& vendor_named(std::string_view id) {
  static const Vendor unknown{.title = "another vendor", .noun = "device", .backend = "unknown"};
  const auto* found = find_by(vendors(), id, &Vendor::id);
  return found != nullptr ? *found : unknown;
}

const Vendor& usual_vendor() { return *find_by(vendors(), true, &Vendor::is_usual); }

const Vendor* vendor_of_card(unsigned pci_vendor, unsigned pci_class) {
  return find_by(vendors(), true, [&](const Vendor& vendor) { return vendor.owns(pci_vendor, pci_class); });
}

const Scheduler& scheduler_named(std::string_view title) {
  const auto* found = find_by(schedulers(), title, &Scheduler::title);
  return found != nullptr ? *found : schedulers().front();
}

const Scheduler& scheduler_of_script(std::string_view text) {
  const auto* found = find_by(schedulers(), true, [&](const Scheduler& one) { return text.contains(one.marker); });
  return found != nullptr ? *found : schedulers().front();
}

Job job_of(const Variables& variables) {
  Job job;
  for (const auto& scheduler : schedulers()) {
    auto own = scheduler.read_job(variables);
    if (!own) continue;
    job = std::move(*own);
    job.scheduler = scheduler.title;
    job.has_whole_nodes = variables[whole_nodes_variable] == "1";
    break;
  }
  job.rank = launcher_rank(variables);
  if (!job.rank) job.rank = job.task;
  return job;
}

bool is_about_job(std::string_view variable) {
  return variable == whole_nodes_variable ||
         std::ranges::any_of(schedulers(), [&](const Scheduler& one) { return variable.starts_with(one.prefix); });
}

bool is_about_rank(std::string_view variable) {
  return variable.contains("RANK") || std::ranges::any_of(schedulers(), [&](const Scheduler& one) {
           return is_among(variable, one.task_variables);
         });
}

}  // namespace gpuready
