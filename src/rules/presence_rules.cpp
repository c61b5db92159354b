// Whether there is a GPU to speak of, here or by name.
#include "base/lists.hpp"
#include "base/spelling.hpp"
#include "facts/allocation.hpp"
#include "rules/blame.hpp"
#include "rules/rules.hpp"

namespace gpuready {
namespace {

void judge_named(const Case& context, Report& report) {
  for (const auto& label : context.targets.unknown) {
    report.findings.push_back({.code = "gpu-unknown",
                               .status = Status::not_checked,
                               .subject = label,
                               .summary = formatted("{} is no GPU that gpuready knows", shell_word(label)),
                               .fixes = {advice("Give its compute capability instead, as in --gpu 8.6. On the node, "
                                                "`nvidia-smi --query-gpu=compute_cap --format=csv` prints it.")}});
    // A new model is often one character from an old one, so it is never taken for that.
    if (const auto meant =
            nearest(lower(label), mapped(gpu_models(), [](const GpuModel& model) { return lower(model.name); })))
      report.findings.back().evidence = {formatted("The nearest name that it knows is {}.", *meant)};
  }
  for (const auto& gpu : context.targets.gpus) {
    const auto* generation = generation_of(gpu.capability);
    const auto& driver = context.question.driver;
    if (generation == nullptr || !driver || supports(*driver, *generation)) continue;
    const bool too_new = generation->last_driver && driver->major() > generation->last_driver;
    report.findings.push_back(
        {.code = "driver-lacks-gpu",
         .status = Status::fail,
         .subject = gpu.text(),
         .summary = formatted("driver {} does not support {}", *driver, gpu.text()),
         .evidence = {too_new ? formatted("{} ends with driver {}.", generation->name, *generation->last_driver)
                              : formatted("It needs driver {} or later.", generation->first_driver.value_or(0)),
                      formatted("No software could use it: cuInit would return {}.", cuda_error_text(100))},
         .fixes = {advice("Check --gpu and --driver against what `nvidia-smi` prints on the node.")}});
  }
}

void judge_required_elsewhere(const Case& context, Report& report) {
  const auto required = context.question.require;
  const auto& targets = context.targets;
  const auto is_met = [&](const GpuTarget& gpu) {
    return enum_name(required) == enum_name(names_of(gpu.vendor).backend);
  };
  if (required == Required::none || required == Required::any || targets.source == TargetSource::local ||
      !context.has_gpus() || targets.gpus.empty() || !targets.unknown.empty() ||
      std::ranges::any_of(targets.gpus, is_met))
    return;
  report.findings.push_back({.code = "accelerator-required",
                             .status = Status::fail,
                             .subject = std::string(enum_name(required)),
                             .summary = formatted("--require {} is not met by {}", enum_name(required),
                                                  listed(mapped(targets.gpus, &GpuTarget::text))),
                             .fixes = {advice("Name a GPU of that kind, or leave out --require.")}});
}

// NVIDIA's are told with their driver.
void judge_unbound_cards(const Case& context, Report& report) {
  const auto& host = context.snapshot.node.host;
  for (const auto& card : host && host->accelerators ? *host->accelerators : std::vector<PciAccelerator>{}) {
    if (card.vendor == Vendor::nvidia || !card.driver.empty() || in_job_without_gpus(context.variables())) continue;
    const auto title = names_of(card.vendor).title;
    report.findings.push_back(
        {.code = "driver-not-loaded",
         .status = Status::fail,
         .owner = Owner::node,
         .subject = card.address.text(),
         .summary = formatted("the {} card {} at {} has no kernel driver", title, card.id, card.address),
         .fixes = node_fixes(context, "Ask the admins to install or load it."),
         .cause = std::string(title)});
  }
}

void judge_local(const Case& context, Report& report) {
  judge_unbound_cards(context, report);
  const auto required = context.question.require;
  const auto& container = context.snapshot.context.container;
  const bool is_explained = contains(report.findings, Status::fail, &Finding::status) ||
                            !context.snapshot.interruptions.empty() || (container && !container->error.empty());
  const bool is_cpu_job = in_job_without_gpus(context.variables()) && !context.snapshot.trials.contains("gaudi");
  const bool is_met = !is_cpu_job && std::ranges::any_of(context.devices, [&](const Device& device) {
    return required == Required::any ? device.confirmed
                                     : enum_name(required) == enum_name(names_of(device.vendor).backend);
  });
  if (required != Required::none && !is_met && !is_explained) {
    report.findings.push_back(
        {.code = "accelerator-required",
         .status = Status::fail,
         .subject = std::string(enum_name(required)),
         .summary = formatted("--require {} is not met: {}", enum_name(required),
                              is_cpu_job ? "this job was granted no GPU" : "no such device is usable here"),
         .fixes = {advice("Run it in a job that asks for one, as in: srun --gres=gpu:1 gpuready")}});
  } else if (std::ranges::all_of(context.devices, &Device::incidental) && !is_explained) {
    report.findings.push_back(
        {.code = "no-gpu-here",
         .owner = Owner::node,
         .subject = "this machine",
         .summary = is_cpu_job ? "this job was granted no GPU" : "no GPU here, as expected on a login node"});
  }
}

}  // namespace

void judge_presence(const Case& context, Report& report) {
  judge_required_elsewhere(context, report);
  if (context.targets.source == TargetSource::named) {
    judge_named(context, report);
  } else if (!context.snapshot.script && context.question.partitions.empty() && context.question.nodes.empty()) {
    judge_local(context, report);
  }
}

}  // namespace gpuready
