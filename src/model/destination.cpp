#include "model/destination.hpp"

#include <span>

#include "base/lists.hpp"
#include "model/gpu_labels.hpp"
#include "model/plugins.hpp"
#include "model/records.hpp"

namespace gpuready {
namespace {

void add_gpu(std::vector<GpuKind>& gpus, GpuKind gpu) {
  if (!contains(gpus, gpu.key(), &GpuKind::key)) gpus.push_back(std::move(gpu));
}

std::vector<GpuKind> local_gpus(const Case& seen) {
  const auto has_software_for = [&](const std::string& vendor) {
    return seen.has_package([&](const Package& package) {
      return package.role == Role::framework && package.runs_on(vendor_named(vendor).backend);
    });
  };
  std::vector<GpuKind> gpus;
  for (const auto& device : visible_devices(seen)) {
    if (device.incidental && !has_software_for(device.vendor)) continue;
    add_gpu(gpus, {.name = device.model,
                   .vendor = device.vendor,
                   .capability = device.capability,
                   .arch = device.arch,
                   .tiles = static_cast<int>(device.tiles.size())});
  }
  // Where the driver does not start, the bus still tells what the software would have to run on.
  for (const auto& card : seen.node.bus().first(gpus.empty() ? seen.node.bus().size() : 0)) {
    const auto* model = model_with_id(card.vendor, after(card.id, ":"));
    if (model != nullptr && card.driver != "vfio-pci") add_gpu(gpus, gpu_of(*model));
  }
  // In a machine with several vendors' devices, software for one of them is enough.
  if (std::ranges::any_of(gpus, has_software_for, &GpuKind::vendor))
    std::erase_if(gpus, [&](const GpuKind& gpu) { return !has_software_for(gpu.vendor); });
  for (auto& gpu : gpus) gpu.machine = seen.node.host ? seen.node.host->machine : "";
  return gpus;
}

// "v100:535" names a driver, and "a100:2" a count.
std::pair<std::string, std::optional<Version>> split_driver(const std::string& label) {
  constexpr int oldest_driver = 300;
  const auto colon = label.rfind(':');
  const auto driver = colon == std::string::npos ? std::nullopt : Version::parse(label.substr(colon + 1));
  if (!driver || driver->major() < oldest_driver) return {label, std::nullopt};
  return {label.substr(0, colon), driver};
}

Identity identity_named(const Case& seen, const std::string& label, const SiteSettings& site) {
  if (is_toolkit_release(label)) return {};
  const auto* group = group_labelled(seen, label);
  auto models = gpus_named(label, site);
  if (models.empty() && group != nullptr) return identify_gpu(label, group->features, "", site);
  return {.models = std::move(models), .driver = identify_gpu(label, {}, "", site).driver};
}

Destination destination_without_cluster(const Case& seen, const Question& question) {
  Destination destination{.source = GpuSource::named};
  const auto add = [&](const Identity& identity) {
    for (auto gpu : identity.models) {
      gpu.driver.release = identity.driver;
      add_gpu(destination.gpus, std::move(gpu));
    }
  };
  for (const auto& label : question.gpus) {
    const auto [name, driver] = split_driver(label);
    auto identity = identity_named(seen, name, question.site);
    if (identity.models.empty()) add_once(destination.unknown, name);
    if (driver) identity.driver = driver;
    for (auto& gpu : identity.models) gpu.has_own_driver = driver.has_value();
    add(identity);
  }
  for (const auto& node : question.nodes) {
    for (auto& gpu : gpus_of(node)) add_gpu(destination.gpus, std::move(gpu));
  }
  if (!question.gpus.empty() || !question.nodes.empty()) return destination;
  for (const auto& request : requests_asked_about(seen, question)) {
    const auto identity = identify_gpu(request.gpu_type, request.features, request.partition, question.site);
    // A label that is open to doubt decides nothing.
    if (identity.models.size() == 1 && (request.gpus > 0 || !seen.script)) add(identity);
    destination.is_wanted = destination.is_wanted || request.gpus > 0;
  }
  if (!seen.script && question.partitions.empty() && (!question.is_gate() || !seen.node.facts.empty()))
    destination = {.source = GpuSource::local, .gpus = local_gpus(seen)};
  if (destination.gpus.empty())
    destination.source =
        (seen.script || question.is_gate()) && !destination.is_wanted ? GpuSource::none : GpuSource::generations;
  return destination;
}

}  // namespace

std::string GpuKind::kind() const {
  return capability.number != 0 ? capability.text() : vendor_named(vendor).shows_arch ? arch : "";
}

std::string GpuKind::text() const {
  if (name.empty()) return formatted("capability {}", capability);
  return kind().empty() || kind() == name ? name : formatted("{} ({})", name, kind());
}

std::string GpuKind::key() const {
  return formatted("{} {} {} {} {}", text(), machine, driver.release.value_or(Version()),
                   driver.cuda.value_or(Version()), glibc.value_or(Version()));
}

GpuKind gpu_of(const GpuModel& model) {
  return {.name = model.name,
          .vendor = model.vendor,
          .capability = model.capability,
          .arch = model.arch,
          .tiles = model.tiles,
          .machine = model.machine,
          .consumer = model.consumer};
}

std::vector<JobRequest> requests_asked_about(const Case& seen, const Question& question) {
  if (!seen.script || question.is_choosing)
    return mapped(question.partitions, [](const std::string& name) { return JobRequest{.partition = name}; });
  auto requests = seen.script->requests;
  if (!question.partitions.empty() && !requests.empty()) requests.front().partition = join(question.partitions, ",");
  return requests;
}

Destination destination_of(const Case& seen, const Question& question) {
  if (question.gpus == Strings{"none"}) return {.source = GpuSource::none};
  const auto& scheduler = scheduler_named(seen.script ? seen.script->scheduler : "");
  auto offered = scheduler.offers != nullptr ? scheduler.offers(seen, question) : std::nullopt;
  auto destination = offered ? std::move(*offered) : destination_without_cluster(seen, question);
  if (destination.source == GpuSource::generations) destination.gpus = usual_vendor().generations();
  const auto choose_driver = [&](GpuKind& gpu) {
    if (const auto choose = vendor_named(gpu.vendor).choose_driver) choose(seen, question, destination.source, gpu);
  };
  std::ranges::for_each(destination.gpus, choose_driver);
  for (auto& offer : destination.offers) std::ranges::for_each(offer.models, choose_driver);
  return destination;
}

const NodeGroup* group_labelled(const Case& seen, std::string_view label) {
  const auto has_it = [&](const NodeGroup& group) {
    return contains(group.gres, label, &Gres::type) || contains(group.features, label);
  };
  return seen.cluster && *seen.cluster ? find_by((*seen.cluster)->groups, true, has_it) : nullptr;
}

}  // namespace gpuready
