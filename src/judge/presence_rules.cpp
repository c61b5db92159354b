// Whether there is a GPU to speak of, here or by name.
#include "base/lists.hpp"
#include "base/spelling.hpp"
#include "judge/blame.hpp"
#include "model/gpu_labels.hpp"

namespace gpuready {
namespace {

void judge_named(const Context& context, Findings& findings) {
  for (const auto& label : context.destination.unknown) {
    findings.push_back({.code = "gpu-unknown",
                        .status = Status::not_checked,
                        .subject = label,
                        .summary = formatted("{} is no GPU that gpuready knows", shell_word(label)),
                        .fixes = {advice(std::string(usual_vendor().unknown_gpu_advice))}});
    // A new model is often one character from an old one, so it is never taken for that.
    if (const auto meant =
            nearest(lower(label), mapped(gpu_models(), [](const GpuModel& model) { return lower(model.name); })))
      findings.back().evidence = {formatted("The nearest name that it knows is {}.", *meant)};
    // The cluster's own label is no mistake of the user's.
    const auto is_typed = [&](const std::string& typed) { return typed == label || typed.starts_with(label + ":"); };
    if (std::ranges::none_of(context.question.gpus, is_typed) || group_labelled(context.seen, label) != nullptr)
      continue;
    auto& finding = findings.back();
    finding.code = "input-unreadable";
    finding.status = Status::fail;
    if (is_toolkit_release(label))
      finding.summary = formatted("{} is a toolkit's version, and no GPU's capability", label);
    finding.summary +=
        ". " + (finding.evidence.empty() ? "" : finding.evidence.front() + " ") + finding.fixes.front().text;
  }
}

void judge_required_elsewhere(const Context& context, Findings& findings) {
  const auto& required = context.question.require;
  const auto& destination = context.destination;
  const auto is_met = [&](const GpuKind& gpu) { return required == vendor_named(gpu.vendor).backend; };
  if (required.empty() || required == "any" || destination.source == GpuSource::local || !context.has_gpus() ||
      destination.gpus.empty() || !destination.unknown.empty() || std::ranges::any_of(destination.gpus, is_met))
    return;
  findings.push_back({.code = "accelerator-required",
                      .status = Status::fail,
                      .subject = required,
                      .summary = formatted("--require {} is not met by {}", required,
                                           listed(mapped(destination.gpus, &GpuKind::text))),
                      .fixes = {advice("Name a GPU of that kind, or leave out --require.")}});
}

void judge_unbound_cards(const Context& context, Findings& findings) {
  for (const auto& card : context.seen.node.bus()) {
    if (vendor_named(card.vendor).judges_unbound_cards || !card.driver.empty() || context.job.lacks_gpus()) continue;
    const auto title = vendor_named(card.vendor).title;
    findings.push_back({.code = "driver-not-loaded",
                        .status = Status::fail,
                        .owner = Owner::node,
                        .subject = card.address.text(),
                        .summary = formatted("the {} card {} at {} has no kernel driver", title, card.id, card.address),
                        .fixes = node_fixes(context, "Ask the admins to install or load it."),
                        .cause = std::string(title)});
  }
}

void judge_local(const Context& context, Findings& findings) {
  judge_unbound_cards(context, findings);
  const auto& required = context.question.require;
  const auto& container = context.launch.container;
  if (!context.seen.node.interruptions.empty() || context.launch.interruption ||
      (container && !container->error.empty()))
    return;
  // Some cards are handed out under another name than "gpu", and then they have had a trial.
  const bool is_cpu_job = context.job.lacks_gpus() && std::ranges::none_of(context.devices, [&](const Device& device) {
                            return trial_on(context.seen.node, device) != nullptr;
                          });
  const bool is_met = !is_cpu_job && std::ranges::any_of(context.devices, [&](const Device& device) {
    return required == "any" ? device.confirmed : required == vendor_named(device.vendor).backend;
  });
  if (!required.empty() && !is_met) {
    findings.push_back(
        {.code = "accelerator-required",
         .status = Status::fail,
         .subject = required,
         .summary = formatted("--require {} is not met: {}", required,
                              is_cpu_job ? "this job was granted no GPU" : "no such device is usable here"),
         .fixes = {advice(
             formatted("Run it in a job that asks for one, as in: {} gpuready", context.scheduler().start_with_gpu))},
         .yields = true});
  } else if (std::ranges::all_of(context.devices, &Device::incidental)) {
    findings.push_back(
        {.code = "no-gpu-here",
         .owner = Owner::node,
         .subject = "this machine",
         .summary = is_cpu_job ? "this job was granted no GPU" : "no GPU here, as expected on a login node",
         .yields = true});
  }
}

}  // namespace

void judge_presence(const Context& context, Findings& findings) {
  judge_required_elsewhere(context, findings);
  if (context.destination.source == GpuSource::named) {
    judge_named(context, findings);
  } else if (!context.seen.script && context.question.partitions.empty() && context.question.nodes.empty()) {
    judge_local(context, findings);
  }
}

}  // namespace gpuready
