// Whether the cluster has what a script asks for.
#include "base/lists.hpp"
#include "base/spelling.hpp"
#include "model/gpu_labels.hpp"
#include "probes/slurm/rules/rules.hpp"
#include "script/sbatch_options.hpp"

namespace gpuready {
namespace {

class RequestCase {
 public:
  RequestCase(const SbatchScript& script, const Cluster& cluster, const Directives& job)
      : script_(&script), cluster_(&cluster), job_(&job), gpus_(gpu_request(job)), match_(match_nodes(cluster, job)) {
    for (const auto* group : match_.groups) add_once(partitions_, group->partition);
  }

  [[nodiscard]] Findings judge() const {
    if (match_.unmet != Demand::none) return {refusal()};
    Findings findings;
    for (auto finding : {judge_state(), judge_time(), judge_size(), judge_access("account", &Partition::accounts),
                         judge_access("qos", &Partition::qos), judge_slices()}) {
      if (finding) findings.push_back(std::move(*finding));
    }
    if (const auto* reservation = (*job_)["reservation"])
      findings.push_back(script_->at(reservation->line, "script-unfollowed", Status::not_checked,
                                     "names a reservation, which was not looked up",
                                     {command("scontrol show reservation")}));
    if (!findings.empty()) return findings;
    const auto seconds = parse_seconds(job_->value("time"));
    return {script_->at(0, "request-fits", Status::pass,
                        formatted("{} can give {}{}", listed(partitions_),
                                  gpus_ ? counted(static_cast<std::size_t>(gpus_->count),
                                                  gpus_->type.empty() ? "GPU" : gpus_->type + " GPU")
                                        : "this job, with no GPU,",
                                  seconds ? " for " + time_text(*seconds) : ""),
                        {})};
  }

 private:
  [[nodiscard]] const Directive& first_of(std::initializer_list<const char*> options) const {
    static const Directive none{.option = "partition"};
    for (const auto* option : options) {
      if ((*job_)[option] != nullptr) return *(*job_)[option];
    }
    return none;
  }

  [[nodiscard]] Finding fails(const Directive& directive, Code code, const std::string& summary,
                              const std::string& better) const {
    return script_->at(directive.line, code, Status::fail, (directive.line == 0 ? "the job " : "") + summary,
                       {script_->with_value(directive, better)});
  }

  template <class Read>
  [[nodiscard]] std::int64_t most(Read read) const {
    return std::ranges::max(
        mapped(match_.groups, [&](const NodeGroup* group) -> std::int64_t { return std::invoke(read, *group); }));
  }

  template <class Test>
  [[nodiscard]] bool in_every_partition(Test test) const {
    return std::ranges::all_of(cluster_->partitions, [&](const Partition& partition) {
      return !contains(partitions_, partition.name) || test(partition);
    });
  }

  [[nodiscard]] const Partition& partition() const {
    return *find_by(cluster_->partitions, partitions_.front(), &Partition::name);
  }

  [[nodiscard]] Finding refuse_gpus(const GpuRequest& gpus) const {
    Strings types;
    for (const auto* group : match_.groups) {
      for (const auto& gres : group->gres) {
        if (gres.name == gpus.kind && !gres.type.empty()) add_once(types, gres.type);
      }
    }
    Strings elsewhere;
    for (const auto& group : cluster_->groups) {
      if (count_gpus(group, gpus.kind, gpus.type) > 0 && !contains(partitions_, group.partition))
        add_once(elsewhere, group.partition);
    }
    const auto& chosen = first_of({"partition"});
    const auto meant = nearest(gpus.type, types);
    auto finding = match_.unmet == Demand::gpu
                       ? fails(*gpus.directive, "partition-has-no-gpu",
                               formatted("asks for a GPU in {}{}, which has none", listed(partitions_),
                                         chosen.value.empty() ? " (the default)" : ""),
                               "")
                       : fails(*gpus.directive, "gpu-type-unknown",
                               formatted("asks for the type {}, which {} does not have", shell_word(gpus.type),
                                         listed(partitions_)),
                               gpus.value_with(meant.value_or(types.empty() || gpus.type == "gpu" ? "" : types.front()),
                                               gpus.count));
    if (match_.unmet == Demand::gpu) finding.fixes.clear();
    if (match_.unmet == Demand::type)
      finding.evidence.push_back(types.empty() ? "Its GPUs have no type."
                                               : formatted("It has {}. Case matters.", listed(types, 12)));
    if (!elsewhere.empty()) {
      const auto fix = chosen.line > 0 ? script_->with_value(chosen, elsewhere.front())
                                       : script_->adding("partition", elsewhere.front());
      finding.fixes.insert(meant && lower(*meant) == lower(gpus.type) ? finding.fixes.end() : finding.fixes.begin(),
                           fix);
      finding.evidence.push_back(formatted("Such GPUs are in {}.", listed(elsewhere)));
    }
    if (finding.fixes.empty()) finding.fixes = {advice("Run `gpuready` to see the cluster's GPU types.")};
    // The plugin may know the type, or hand out GPUs that are no GRES.
    if (cluster_->rewrites_jobs && elsewhere.empty() && !meant) finding.status = Status::warn;
    return finding;
  }

  [[nodiscard]] Finding refuse_names(const char* option, Code code, const std::vector<std::string_view>& asked,
                                     const Strings& names) const {
    const auto& directive = first_of({option});
    const auto unknown = std::ranges::find_if(asked, [&](auto name) { return !contains(names, name); });
    if (unknown == asked.end())
      return fails(
          directive, "request-unmet",
          formatted("asks for --{}={}, which no node of {} meets", option, directive.value, listed(partitions_)),
          "VALUE");
    auto better = directive.value;
    better.replace(std::min(better.find(*unknown), better.size()), unknown->size(),
                   nearest(*unknown, names).value_or(names.empty() ? "NAME" : names.front()));
    auto finding = fails(directive, code,
                         formatted("asks for the {} {}, which is not there", option, shell_word(*unknown)), better);
    finding.evidence.push_back(formatted("There are: {}. Case matters.", names.empty() ? "none" : listed(names, 20)));
    return finding;
  }

  [[nodiscard]] Finding too_much(const Directive& directive, std::int64_t asked, std::int64_t limit, const char* what,
                                 const std::string& better) const {
    return fails(directive, "limit-exceeded",
                 formatted("asks for {} {}, and {} has at most {}", asked, what, listed(partitions_), limit), better);
  }

  [[nodiscard]] Finding refusal() const {
    Strings features;
    for (const auto* group : match_.groups) {
      for (const auto& feature : group->features) add_once(features, feature);
    }
    if (match_.unmet == Demand::partition)
      return refuse_names("partition", "partition-unknown", words(job_->value("partition"), ","),
                          mapped(cluster_->partitions, &Partition::name));
    if (match_.unmet == Demand::nodelist) return refuse_names("nodelist", "request-unmet", {}, {});
    if (match_.unmet == Demand::constraint)
      return refuse_names("constraint", "request-unmet", features_in(job_->value("constraint")), features);
    if (gpus_ && match_.unmet <= Demand::type) return refuse_gpus(*gpus_);
    if (gpus_ && match_.unmet == Demand::gpu_count) {
      const auto limit = most([&](const NodeGroup& group) { return count_gpus(group, gpus_->kind, gpus_->type); });
      const auto count = std::max<std::int64_t>(gpus_->count * limit / gpus_per_node(*job_), 1);
      return too_much(*gpus_->directive, gpus_per_node(*job_), limit, "GPUs on a node",
                      gpus_->value_with(gpus_->type, static_cast<int>(count)));
    }
    if (match_.unmet == Demand::cores) {
      const auto& directive = first_of({"cpus-per-gpu", "cpus-per-task", "ntasks-per-node", "ntasks"});
      const auto limit = most(&NodeGroup::cores);
      return too_much(directive, cores_per_node(*job_), limit, "CPUs on a node",
                      std::to_string(std::max<std::int64_t>(
                          job_->number(directive.option).value_or(1) * limit / cores_per_node(*job_), 1)));
    }
    const auto& directive = first_of({"mem", "mem-per-cpu", "mem-per-gpu"});
    const auto limit = most(&NodeGroup::memory_megabytes);
    const auto share = std::max<std::int64_t>(
        megabytes_per_node(*job_) / std::max<std::int64_t>(parse_megabytes(directive.value).value_or(1), 1), 1);
    return too_much(directive, megabytes_per_node(*job_), limit, "MB on a node", formatted("{}M", limit / share));
  }

  [[nodiscard]] std::optional<Finding> judge_state() const {
    const bool is_down = in_every_partition([](const Partition& one) { return one.state != "up"; });
    if (!is_down && most(is_in_service) != 0) return std::nullopt;
    return script_->at(
        0, "nodes-unavailable", Status::fail,
        is_down ? formatted("the partition {} is {}, so the job would not start", partition().name, partition().state)
                : formatted("every node of {} that fits is drained or down, so the job would not start",
                            listed(partitions_)),
        {advice("Ask for another partition or GPU type, or wait. `sinfo -R` gives the reason.")});
  }

  [[nodiscard]] std::optional<Finding> judge_time() const {
    const auto seconds = parse_seconds(job_->value("time"));
    if (!seconds || !in_every_partition([&](const Partition& one) {
          return one.most_seconds && (seconds == 0 || seconds > one.most_seconds);
        }))
      return std::nullopt;
    const auto limit = time_text(partition().most_seconds.value_or(0));
    auto finding = fails(first_of({"time"}), "limit-exceeded",
                         formatted("asks for {}, and {} allows {}",
                                   seconds == 0 ? "unlimited time" : time_text(*seconds), partition().name, limit),
                         limit);
    finding.evidence.emplace_back("The job would wait for ever, with the reason PartitionTimeLimit.");
    if ((*job_)["qos"] != nullptr || (*job_)["reservation"] != nullptr || (*job_)["time-min"] != nullptr) {
      finding.status = Status::warn;
      finding.evidence.back() = "Unless its QOS, reservation or --time-min lifts that, the job would wait for ever.";
    }
    return finding;
  }

  [[nodiscard]] std::optional<Finding> judge_size() const {
    std::map<std::string, std::array<std::int64_t, 3>> totals;
    for (const auto* group : match_.groups) {
      auto& [nodes, cores, gpus] = totals[group->partition];
      nodes += group->nodes;
      cores += std::int64_t{group->nodes} * group->cores;
      gpus += gpus_ ? std::int64_t{group->nodes} * count_gpus(*group, gpus_->kind, gpus_->type) : 0;
    }
    const auto total = [&](std::size_t index) {
      return most([&](const NodeGroup& group) { return totals[group.partition].at(index); });
    };
    const auto most_nodes = std::min<std::int64_t>(total(0), partitions_.size() == 1 && (*job_)["qos"] == nullptr
                                                                 ? partition().most_nodes.value_or(1 << 30)
                                                                 : 1 << 30);
    if (const auto nodes = job_->number("nodes").value_or(1); nodes > most_nodes)
      return too_much(first_of({"nodes"}), nodes, most_nodes, "such nodes", std::to_string(most_nodes));
    if (gpus_ && gpus_->is_total() && gpus_->count > total(2))
      return too_much(*gpus_->directive, gpus_->count, total(2), "GPUs",
                      gpus_->value_with(gpus_->type, static_cast<int>(total(2))));
    if (const auto tasks = job_->number("ntasks").value_or(1); tasks > total(1) && (*job_)["overcommit"] == nullptr)
      return too_much(first_of({"ntasks"}), tasks, total(1), "tasks", std::to_string(total(1)));
    const auto megabytes = parse_megabytes(job_->value("mem")).value_or(0);
    const auto limit = partition().most_megabytes.value_or(0);
    if (!in_every_partition(
            [&](const Partition& one) { return one.most_megabytes > 0 && megabytes > one.most_megabytes; }))
      return std::nullopt;
    return too_much(first_of({"mem"}), megabytes, limit, "MB on a node", formatted("{}M", limit));
  }

  [[nodiscard]] std::optional<Finding> judge_access(const char* option, Strings Partition::* allowed) const {
    const auto value = lower(job_->value(option));
    if (value.empty() || !in_every_partition([&](const Partition& one) {
          return !(one.*allowed).empty() && !contains(one.*allowed, value, lower);
        }))
      return std::nullopt;
    const auto& names = partition().*allowed;
    auto finding = fails(
        first_of({option}), "request-unmet",
        formatted("names the {} {}, and {} allows only {}", option, shell_word(value), partition().name, listed(names)),
        nearest(value, names).value_or(names.front()));
    // An account under one of those is allowed too.
    if (allowed == &Partition::accounts) finding.status = Status::warn;
    return finding;
  }

  [[nodiscard]] std::optional<Finding> judge_slices() const {
    Strings slices;
    Strings whole;
    for (const auto* group : match_.groups) {
      for (const auto& gres : group->gres) add_once(is_mig_type(gres.type) ? slices : whole, gres.type);
    }
    if (!gpus_ || gpus_->kind != "gpu" || !gpus_->type.empty() || slices.empty() || whole.empty()) return std::nullopt;
    auto finding = fails(*gpus_->directive, "may-get-mig",
                         formatted("names no GPU type, so it may get a MIG slice ({})", listed(slices)),
                         gpus_->value_with(whole.front(), gpus_->count));
    finding.status = Status::warn;
    return finding;
  }

  const SbatchScript* script_;
  const Cluster* cluster_;
  const Directives* job_;
  std::optional<GpuRequest> gpus_;
  Match match_;
  Strings partitions_;
};

}  // namespace

void judge_script_request(const SbatchScript& script, Findings& findings) {
  const auto* cluster = cluster_of(script.context.seen);
  if (cluster == nullptr || cluster->groups.empty()) return;
  if (script.header.has_foreign_directives || script.jobs.front()["clusters"] != nullptr) {
    return findings.push_back(script.at(0, "script-unfollowed", Status::not_checked,
                                        script.header.has_foreign_directives
                                            ? "the request was not checked: sbatch obeys its #PBS or #BSUB lines too"
                                            : "the request was not checked: it names a cluster",
                                        {command("sbatch --test-only " + shell_word(script.facts.path))}));
  }
  const bool is_sound = !contains(findings, Status::fail, &Finding::status);
  for (const auto& job : std::span(script.jobs).first(std::min<std::size_t>(script.jobs.size(), 128)))
    append(findings, filtered(RequestCase(script, *cluster, job).judge(),
                              [&](const Finding& finding) { return is_sound || finding.status != Status::pass; }));
}

}  // namespace gpuready
