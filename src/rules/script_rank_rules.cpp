// Whether a script starts more processes on a node than it will have devices.
#include "base/lists.hpp"
#include "model/affinity_mask.hpp"
#include "model/devices.hpp"
#include "model/job_request.hpp"
#include "rules/script_rules.hpp"

namespace gpuready {
namespace {

// What the script has exported before a line.
Variables exported(const ScriptCase& script, int line) {
  Variables variables;
  for (const auto& command : script.shell.commands) {
    if (command.line > line || command.name() != "export" || command.is_conditional || !command.function.empty())
      continue;
    for (const auto& word : command.words) {
      if (word.text.starts_with("ZE_")) variables.values[std::string(before(word.text, "="))] = after(word.text, "=");
    }
  }
  return variables;
}

std::optional<Finding> judge_launch(const ScriptCase& script, const ShellCommand& command) {
  const auto& offers = script.context.targets.offers;
  const auto* gpu = offers.empty() || offers[0].models.empty() ? nullptr : offers[0].models.data();
  const auto variables = exported(script, command.line);
  const auto mask = variables["ZE_AFFINITY_MASK"];
  const bool is_intel = gpu != nullptr ? gpu->vendor == Vendor::intel : !mask.empty();
  // MPI ranks often share an NVIDIA GPU on purpose. With a list of tiles, each was meant to have its own.
  const auto processes = processes_on_node(command.words, is_intel && mask.contains('.'));
  const auto* request =
      script.jobs.size() == 1 && script.jobs[0]["exclusive"] == nullptr ? script.jobs.data() : nullptr;
  if (!processes || request == nullptr || mask.contains('$') ||
      (gpu_request(*request)->is_total() && request->number("nodes") > 1))
    return std::nullopt;
  const auto cards = static_cast<std::size_t>(std::clamp(gpu_request(*request)->count, 1, 64));
  const auto hierarchy = hierarchy_of(variables);
  const auto devices =
      is_intel
          ? apply_affinity_mask(mask, hierarchy, std::vector(cards, gpu != nullptr ? gpu->tiles : 2)).devices.size()
          : cards;
  if (*processes <= static_cast<int>(devices)) return std::nullopt;
  auto finding = script.at(
      command.line, "ranks-outnumber-devices", Status::warn,
      formatted("starts {} processes on each node, which will show {}", *processes, counted(devices, "device")),
      {advice(formatted("Start {} on each node, or ask for more GPUs.", devices))});
  finding.evidence.emplace_back("Code that takes its local rank for the device's number fails on the rest.");
  if (is_intel && mask.contains('.')) {
    finding.evidence.emplace_back(
        hierarchy == Hierarchy::COMPOSITE
            ? "Under COMPOSITE a card is one device, however many of its tiles the mask lists."
            : "Entries such as 0.1 count only under COMPOSITE.");
    finding.fixes.insert(
        finding.fixes.begin(),
        advice("For a device for each tile, export ZE_FLAT_DEVICE_HIERARCHY=FLAT and unset ZE_AFFINITY_MASK."));
  }
  return finding;
}

}  // namespace

void judge_script_ranks(const ScriptCase& script, Findings& findings) {
  int launches = 0;
  for (const auto& command : script.shell.commands) {
    if (!script.asks_for_gpus || !processes_on_node(command.words, true) || ++launches > 20) continue;
    if (auto finding = judge_launch(script, command)) findings.push_back(std::move(*finding));
  }
}

}  // namespace gpuready
