#include "probes/slurm/model/job_plan.hpp"

#include <ranges>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "model/gpu_labels.hpp"
#include "probes/slurm/model/job_signal.hpp"
#include "probes/slurm/model/offers.hpp"
#include "script/sbatch_options.hpp"
#include "shell/launchers.hpp"

namespace gpuready {
namespace {

const Partition* partition_of(const JobSetting& setting, std::string_view name) {
  const auto* cluster = cluster_of(setting.seen);
  return cluster == nullptr ? nullptr : find_by(cluster->partitions, name, &Partition::name);
}

const Vendor* vendor_of(const JobSetting& setting, const Offer& offer) {
  if (!offer.models.empty()) return &vendor_named(offer.models.front().vendor);
  if (const auto* named = find_by(vendors(), true, [&](const Vendor& vendor) {
        return contains(words(vendor.templates), setting.options.pattern);
      }))
    return named;
  for (const auto& vendor : vendors() | std::views::reverse) {
    if (setting.seen.has_package([&](const Package& package) { return package.runs_on(vendor.backend); }))
      return &vendor;
  }
  return &usual_vendor();
}

std::string program_of(const Strings& command) {
  const auto words = as_shell_words(command);
  const auto inner = behind_env(words);
  return inner.empty() ? "" : std::string(name_of(inner.front().text));
}

std::string choose_kind(const JobSetting& setting, const JobPlan& plan) {
  const auto program = program_of(setting.command);
  const auto& given = setting.options.directives;
  const bool has_tasks = given.number("ntasks") > 1 || given.number("ntasks-per-node") > 1 || plan.nodes > 1;
  if (torchrun_length(as_shell_words(setting.command)) > 0 && plan.offer) return "torchrun";
  const bool launches_itself =
      is_among(program, "srun mpirun mpiexec horovodrun") || keeps_to_one_node(setting.command);
  if (!plan.offer) return has_tasks && !launches_itself ? "mpi" : "cpu";
  if (launches_itself) return "single";
  if (const auto own = words(plan.vendor->templates); !own.empty())
    return std::string(has_tasks || plan.gpus_per_node > 1 ? own.back() : own.front());
  const auto has = [&](const char* name) {
    return setting.seen.has_package([&](const Package& package) { return package.name == name; });
  };
  const bool is_torch =
      program.starts_with("python") && (has("torch") || !(has("tensorflow") || has("jax") || has("cupy")));
  if (is_torch && (has_tasks || plan.gpus_per_node > 1)) return "torch";
  return has_tasks ? "mpi" : setting.options.image.empty() ? "single" : "apptainer";
}

int tasks_on_a_node(const JobPlan& plan) {
  if (contains(std::array{"single", "apptainer", "cpu", "torchrun"}, plan.kind)) return 1;
  return std::max(plan.gpus_per_node, 1) *
         (plan.vendor->masks_tiles && plan.kind == words(plan.vendor->templates).back() ? plan.tiles : 1);
}

}  // namespace

bool keeps_to_one_node(const Strings& command) {
  auto name = program_of(command);
  const auto option = std::ranges::find(command, "-m");
  if (name.starts_with("python") && command.end() - option > 1) name = before(*(option + 1), ".");
  return is_among(name, "accelerate deepspeed vllm sglang ray jupyter jupyterlab notebook ollama");
}

std::expected<JobSize, std::string> job_size(const Directives& given) {
  for (const auto& [option, value, line, unescaped] : given.all) {
    if (value.find_first_of("\r\n") != std::string::npos)
      return std::unexpected(formatted("--{} holds a newline, which no directive can", option));
    if (value.size() > 1024)
      return std::unexpected(formatted("--{} is longer than the 1,024 bytes that sbatch takes", option));
    const bool is_count = contains(std::array{"nodes", "ntasks", "ntasks-per-node", "cpus-per-task"}, option);
    if (const int count = parse_number(value).value_or(0); is_count && (count < 1 || count > 100000))
      return std::unexpected(formatted("--{} must be a number from 1 to 100000", option));
    if (value.empty() && options_starting(option).at(0).value == Value::required)
      return std::unexpected(formatted("--{} is empty", option));
    if (option == "signal" && !read_signal(value))
      return std::unexpected(
          "--signal must be like USR1@60: a signal that a program can handle, and the seconds before the time limit");
    if (option == "time" && !parse_seconds(value) && !meant_time(value))
      return std::unexpected("--time must be like 30:00, 2:00:00, 1-12:00:00 or 2h");
    if (option.starts_with("mem") && !parse_megabytes(value) && !meant_memory(value))
      return std::unexpected(formatted("--{} must be like 16G", option));
  }
  JobSize size{.nodes = given.number("nodes").value_or(1)};
  const auto request = gpu_request(given);
  if (!request) {
    if (given["gpus"] != nullptr || given["gpus-per-node"] != nullptr || given.value("gres").contains("gpu"))
      size.gpus_per_node = 0;
    if (given.value("gpus").starts_with('-')) return std::unexpected("--gpus must not be negative");
    return size;
  }
  if (request->kind != "gpu")
    return std::unexpected(
        "a script for a share of a GPU cannot be written; ask for a whole one and change its --gres");
  if (request->count > 100000 || size.nodes * std::int64_t{request->count} > 100000000)
    return std::unexpected("that is more than the 100000 GPUs that can be asked for");
  if (request->is_total() && request->count % size.nodes != 0)
    return std::unexpected(
        formatted("--gpus counts the whole job, and {} cannot be shared among {} nodes; use --gpus-per-node {}",
                  request->count, size.nodes, request->count));
  size.gpus_per_node = request->is_total() ? request->count / size.nodes : request->count;
  size.type = request->type;
  return size;
}

JobPlan plan_job(const JobSetting& setting, const std::optional<Offer>& offer) {
  const auto& given = setting.options.directives;
  const auto& site = setting.question.site;
  JobPlan plan{
      .offer = offer, .nodes = setting.size.nodes, .gpus_per_node = offer ? setting.size.gpus_per_node.value_or(1) : 0};
  if (offer) plan.vendor = vendor_of(setting, *offer);
  if (offer) plan.tiles = offer->models.empty() ? 2 : std::ranges::min(mapped(offer->models, &GpuKind::tiles));
  plan.kind = setting.options.pattern.empty() ? choose_kind(setting, plan) : setting.options.pattern;
  auto& job = plan.directives;
  const auto keep = [&](const char* option, const std::string& otherwise) {
    const std::string value(given[option] != nullptr ? given.value(option) : otherwise);
    if (!value.empty()) job.set(option, value);
  };
  keep("job-name", "");
  keep("account", site.account);
  if (offer) ask_for(*offer, plan.gpus_per_node, plan.nodes, site, job);
  if (!offer && !setting.question.partitions.empty()) job.set("partition", join(setting.question.partitions, ","));
  job.set("nodes", std::to_string(plan.nodes));
  const int tasks =
      given.number("ntasks-per-node")
          .value_or(given["ntasks"] != nullptr ? 1 + ((given.number("ntasks").value_or(1) - 1) / plan.nodes)
                                               : tasks_on_a_node(plan));
  if (given["ntasks"] == nullptr) keep("ntasks-per-node", std::to_string(tasks));
  keep("cpus-per-task", std::to_string(offer ? std::max(offer->cores_per_gpu * plan.gpus_per_node / tasks, 1) : 1));
  const auto* partition = partition_of(setting, job.value("partition"));
  keep("time",
       time_text(std::min<std::int64_t>(3600, partition != nullptr ? partition->most_seconds.value_or(3600) : 3600)));
  for (const auto& directive : given.all) {
    const auto& option = directive.option;
    auto* made = find_by(job.all, option, &Directive::option);
    if (option == "gpus" || option == "gpus-per-node") continue;
    // Other resources in the same list, and other features, are still wanted.
    const auto others = option == "gres"
                            ? filtered(words(directive.value, ","), [](auto item) { return !item.contains("gpu"); })
                            : std::vector<std::string_view>{directive.value};
    for (const auto other : others) {
      if (made == nullptr) made = &job.all.emplace_back(Directive{.option = option});
      if (made->value != other)
        made->value += formatted("{}{}", made->value.empty() ? "" : option == "gres" ? "," : "&", other);
    }
  }
  for (auto& [option, value, line, unescaped] : job.all) {
    if (option == "time" && !parse_seconds(value)) value = meant_time(value).value_or(value);
    if (option.starts_with("mem") && !parse_megabytes(value)) value = meant_memory(value).value_or(value);
  }
  return plan;
}

std::vector<Offer> ranked_offers(const JobSetting& setting, std::vector<Offer> offers) {
  std::erase_if(offers, [](const Offer& offer) { return offer.runs == false; });
  const auto demerits = [&](const Offer& offer) {
    const auto* partition = partition_of(setting, offer.partition);
    const auto is_special = [&](const char* word) { return lower(offer.partition).contains(word); };
    auto worst = Cell::ok;
    for (const auto& [package, cell] : offer.cells) worst = std::max(worst, cell);
    return std::tuple(
        partition != nullptr && partition->is_private, !offer.runs, worst > Cell::unknown, is_mig_type(offer.type),
        offer.partition != setting.question.site.partition, vendor_of(setting, offer) != vendor_of(setting, {}),
        offer.models.size() != 1,
        std::ranges::any_of(std::array{"debug", "test", "dev", "interactive", "preempt", "scav", "requeue", "viz"},
                            is_special),
        -offer.idle_nodes, -offer.nodes);
  };
  std::ranges::stable_sort(offers, {}, demerits);
  return offers;
}

}  // namespace gpuready
