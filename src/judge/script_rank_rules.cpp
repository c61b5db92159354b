// Whether a script starts more processes on a node than it will have devices.
#include "base/lists.hpp"
#include "judge/script_rules.hpp"

namespace gpuready {
namespace {

// What the script has exported before a line.
Variables exported(const ScriptCase& script, int line) {
  Variables variables;
  for (const auto& command : script.shell.commands) {
    if (command.line > line || command.name() != "export" || command.is_conditional || !command.function.empty())
      continue;
    for (const auto& word : command.words) {
      if (word.text.contains('=')) variables.values[std::string(before(word.text, "="))] = after(word.text, "=");
    }
  }
  return variables;
}

RankRoom room_at(const ScriptCase& script, int line, std::size_t cards) {
  const auto& offers = script.context.destination.offers;
  const auto* gpu = offers.empty() || offers[0].models.empty() ? nullptr : offers[0].models.data();
  for (const auto& vendor : vendors()) {
    if (vendor.room_for_ranks == nullptr || (gpu != nullptr && gpu->vendor != vendor.id)) continue;
    if (auto room = vendor.room_for_ranks(exported(script, line), cards, gpu)) return *room;
  }
  return {.devices = cards};
}

std::optional<Finding> judge_rank_count(const ScriptCase& script, const ShellCommand& command) {
  if (script.requests.size() != 1) return std::nullopt;
  const auto& request = script.requests.front();
  if (request.is_exclusive || (request.counts_all_nodes && request.nodes > 1)) return std::nullopt;
  const auto room = room_at(script, command.line, static_cast<std::size_t>(std::clamp(request.gpus, 1, 64)));
  const auto processes = processes_on_node(command.words, room.counts_mpi);
  if (!processes || std::cmp_less_equal(*processes, room.devices)) return std::nullopt;
  auto finding = script.at(
      command.line, "ranks-outnumber-devices", Status::warn,
      formatted("starts {} processes on each node, which will show {}", *processes, counted(room.devices, "device")),
      {advice(formatted("Start {} on each node, or ask for more GPUs.", room.devices))});
  finding.evidence.emplace_back("Code that takes its local rank for the device's number fails on the rest.");
  if (!room.evidence.empty()) finding.evidence.push_back(room.evidence);
  if (!room.advice.empty()) finding.fixes.insert(finding.fixes.begin(), advice(room.advice));
  return finding;
}

}  // namespace

void judge_script_ranks(const ScriptCase& script, Findings& findings) {
  int launches = 0;
  for (const auto& command : script.shell.commands) {
    if (!script.asks_for_gpus || !processes_on_node(command.words, true) || ++launches > 20) continue;
    if (auto finding = judge_rank_count(script, command)) findings.push_back(std::move(*finding));
  }
}

}  // namespace gpuready
