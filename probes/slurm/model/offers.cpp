#include "probes/slurm/model/offers.hpp"

#include "base/lists.hpp"
#include "model/gpu_labels.hpp"
#include "probes/slurm/model/hostlist.hpp"
#include "probes/slurm/model/measured_nodes.hpp"

namespace gpuready {
namespace {

using Offers = std::vector<Offer>;

// A large cluster has thousands of groups, and few kinds of them.
class OfferList {
 public:
  OfferList(const SiteSettings& site, const MeasuredNodes& measured) : site_(&site), measured_(&measured) {}

  void add(const NodeGroup& group, std::string_view type) {
    for (const auto& gres : group.gres) {
      if (gres.name != "gpu" || (!type.empty() && gres.type != type)) continue;
      const auto [known, is_new] = places_.try_emplace(kind_of(group) + gres.type);
      if (is_new) known->second = place_of(group, gres.type);
      auto& offer = offers_[known->second];
      offer.nodes += group.nodes;
      offer.idle_nodes += group.state == "idle" ? group.nodes : 0;
      offer.per_node = std::max(offer.per_node, count_gpus(group, "gpu", gres.type));
      offer.cores_per_gpu = std::min(offer.cores_per_gpu, std::max(group.cores / count_gpus(group), 1));
    }
  }

  [[nodiscard]] const Offers& offers() const { return offers_; }

 private:
  std::size_t place_of(const NodeGroup& group, const std::string& type) {
    auto identity = identify_gpu(type, group.features, group.partition, *site_);
    const auto measured = measured_->refine(group, identity.models);
    for (auto& gpu : identity.models) {
      if (identity.driver) gpu.driver = {.release = identity.driver};
    }
    const auto same = std::ranges::find_if(offers_, [&](const Offer& offer) {
      return offer.partition == group.partition && offer.type == type &&
             mapped(offer.models, &GpuKind::key) == mapped(identity.models, &GpuKind::key);
    });
    if (same != offers_.end()) return static_cast<std::size_t>(same - offers_.begin());
    offers_.push_back({.partition = group.partition,
                       .type = type,
                       .feature = identity.feature,
                       .models = identity.models,
                       .measured = measured});
    return offers_.size() - 1;
  }

  const SiteSettings* site_;
  const MeasuredNodes* measured_;
  Offers offers_;
  std::map<std::string, std::size_t> places_;
};

// There its own driver and devices are the better answer.
bool is_gpu_node(const Case& seen, const Cluster& cluster) {
  if (seen.job.exists()) return !seen.job.lacks_gpus();
  return seen.node.host && std::ranges::any_of(cluster.groups, [&](const NodeGroup& group) {
           return !group.gres.empty() && hostlist_has(group.names, before(seen.node.host->name, "."));
         });
}

// A feature is worth asking for only where the type leaves a choice.
void drop_needless_features(Offers& offers, const Offers& all) {
  for (auto& offer : offers) {
    const auto is_rival = [&](const Offer& other) {
      return other.partition == offer.partition && (offer.type.empty() || other.type == offer.type);
    };
    if (std::ranges::count_if(all, is_rival) < 2) offer.feature.clear();
  }
}

bool is_named(const Offer& offer, const std::string& label, const SiteSettings& site) {
  return lower(offer.type) == lower(label) || std::ranges::any_of(gpus_named(label, site), [&](const GpuKind& gpu) {
           // A capability or a generation names no one model.
           const bool is_model = contains(gpu_models(), gpu.name, &GpuModel::name);
           return !is_mig_type(label) && std::ranges::any_of(offer.models, [&](const GpuKind& own) {
             return is_model ? own.name == gpu.name : own.kind() == gpu.kind();
           });
         });
}

std::string request_text(const Offer& offer, const SiteSettings& site) {
  Directives job;
  ask_for(offer, 1, 1, site, job);
  return join(
      mapped(job.all, [](const Directive& one) { return formatted("--{}={}", one.option, shell_word(one.value)); }),
      " ");
}

}  // namespace

std::vector<Directives> jobs_asked_about(const Case& seen, const Question& question) {
  return mapped(requests_asked_about(seen, question), [](const JobRequest& request) {
    Directives job;
    for (const auto& [option, value] : request.options) job.set(option, value);
    if (!request.partition.empty()) job.set("partition", request.partition);
    return job;
  });
}

std::optional<Destination> cluster_destination(const Case& seen, const Question& question) {
  const auto* cluster = cluster_of(seen);
  if (cluster == nullptr || !question.nodes.empty() ||
      (!question.gpus.empty() && question.partitions.empty() && !question.is_choosing))
    return std::nullopt;
  const auto jobs = jobs_asked_about(seen, question);
  const MeasuredNodes measured(seen);
  OfferList all(question.site, measured);
  for (const auto& group : cluster->groups) all.add(group, "");
  if (jobs.empty() && (all.offers().empty() || (!question.is_choosing && is_gpu_node(seen, *cluster))))
    return std::nullopt;
  OfferList asked(question.site, measured);
  for (const auto& job : jobs) {
    const auto request = gpu_request(job);
    const auto match = match_nodes(*cluster, job);
    // Another cluster's nodes are unknown, and a request that is refused reaches none.
    if (job["clusters"] != nullptr || (request && match.unmet <= Demand::type)) return std::nullopt;
    const bool gets_gpus = request || job["exclusive"] != nullptr || !seen.script || question.is_choosing;
    for (const auto* group :
         gets_gpus&& match.unmet != Demand::partition ? match.groups : std::vector<const NodeGroup*>{})
      asked.add(*group, request && request->kind == "gpu" ? request->type : "");
  }
  auto offers = jobs.empty() ? all.offers() : asked.offers();
  drop_needless_features(offers, all.offers());
  for (auto& offer : offers) offer.request = request_text(offer, question.site);
  const auto is_type = [&](const std::string& label) { return contains(offers, label, &Offer::type); };
  // A type as the site spells it means just that type.
  const bool are_types = std::ranges::all_of(question.gpus, is_type);
  if (!question.gpus.empty()) {
    offers = filtered(offers, [&](const Offer& offer) {
      return std::ranges::any_of(question.gpus, [&](const auto& label) {
        return are_types ? offer.type == label : is_named(offer, label, question.site);
      });
    });
  }
  return Destination{.source = offers.empty() ? GpuSource::none : GpuSource::cluster,
                     .offers = offers,
                     .is_free_choice = jobs.empty() || question.is_choosing};
}

void ask_for(const Offer& offer, int gpus_per_node, int nodes, const SiteSettings& site, Directives& job) {
  const bool by_constraint = site.request_style == RequestStyle::constraint;
  const auto type = offer.type.empty() || by_constraint ? "" : offer.type + ":";
  if (!offer.partition.empty()) job.set("partition", offer.partition);
  if (site.request_style == RequestStyle::gpus) {
    job.set("gpus", formatted("{}{}", type, gpus_per_node * nodes));
    // Otherwise Slurm may spread them unevenly.
    if (nodes > 1) job.set("gpus-per-node", formatted("{}{}", type, gpus_per_node));
  } else if (site.request_style == RequestStyle::gpus_per_node) {
    job.set("gpus-per-node", formatted("{}{}", type, gpus_per_node));
  } else {
    job.set("gres", formatted("gpu:{}{}", type, gpus_per_node));
  }
  const auto feature = by_constraint && offer.feature.empty() ? offer.type : offer.feature;
  if (!feature.empty()) job.set("constraint", feature);
}

}  // namespace gpuready
