#include "engine/gate.hpp"

#include <unistd.h>

#include "base/paths.hpp"
#include "collect/variables.hpp"
#include "engine/gather.hpp"
#include "facts/codec.hpp"
#include "model/plugins.hpp"
#include "model/vendor.hpp"
#include "probes/frameworks/rehearsal.hpp"
#include "probes/software/script/probe.hpp"
#include "shell/launchers.hpp"
#include "shell/outline.hpp"

namespace gpuready {
namespace {

// So that the drivers see them too. What tells of the job and the rank stays, or GPUs of other jobs would be touched.
void apply(const LauncherChanges& changes, Request& request) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (changes.removes(before(*entry, "="))) request.removed_variables.emplace_back(before(*entry, "="));
  }
  for (const auto& [name, value] : allowed_variables().values) {
    const bool stays = is_about_job(name) || is_about_rank(name) || name.starts_with("XDG_") || name == "HOME";
    if (changes.removes(name) && !stays) unsetenv(name.c_str());
  }
  for (const auto& word : changes.assignments) {
    const std::string name(before(word.text, "="));
    setenv(name.c_str(), std::string(after(word.text, "=")).c_str(), 1);
    std::erase(request.removed_variables, name);
  }
  const bool has_moved = !changes.folder || chdir(changes.folder->text.c_str()) == 0;
  if (changes.is_partial || changes.enters_container || !has_moved)
    request.launcher_doubt = "has a launcher that may choose another environment";
}

// Without launchers, whose changes to the variables and the folder are made now.
Strings inner_command(const Strings& command, Request& request) {
  const auto words = as_shell_words(command);
  const auto skipped = command.size() - unwrapped(words).size();
  apply(changes_by_launchers(words), request);
  Strings inner(command.begin() + static_cast<std::ptrdiff_t>(skipped % command.size()), command.end());
  if (inner.size() != 3 || !is_bourne_shell(name_of(inner[0])) || inner[1] != "-c" ||
      inner[2].find_first_of("$`~*") != std::string::npos)
    return inner;
  // A shell that is given one plain command only passes it on.
  const auto parsed = parse_shell(inner[2]).commands;
  if (parsed.size() != 1 || !parsed[0].assignments.empty() || is_housekeeping(parsed[0].name())) return inner;
  return inner_command(mapped(parsed[0].words, &ShellWord::text), request);
}

void follow_wrapper(Order order, Case& seen) {
  auto& request = order.request;
  const auto line = join(mapped(request.command, script_word), " ");
  const bool has_text = is_bourne_shell(name_of(request.command[0])) && contains(request.command, "-c");
  // As a file that is sourced, it gets its arguments.
  const auto words = std::span(request.command).subspan(is_bourne_shell(name_of(request.command[0])) ? 1 : 0);
  if (words.empty() || (!has_text && words[0].starts_with('-'))) return;
  request.script = has_text ? "./command" : words[0];
  request.script_text = "#!/bin/bash\n" + (has_text ? line : "source " + join(mapped(words, script_word), " "));
  request.is_wrapper = true;
  auto probe = script_probe();
  probe.subject = line;
  Case followed;
  gather(order, {probe}, order.deadline(), followed);
  auto& script = followed.script;
  if (!script || script->is_uncertain || !script->problems.empty() || script->launches.empty()) return;
  auto launches = read_launches(order, *script);
  seen.launch().command->is_followed = script->problems.empty();
  for (auto& launch : launches) {
    launch.line.reset();
    seen.launches.push_back(std::move(launch));
  }
}

}  // namespace

Launcher launcher_of(const Strings& command) {
  if (command.empty()) return {};
  const auto words = as_shell_words(command);
  const auto changes = changes_by_launchers(words);
  const auto asks_for_gpus = [](const ShellWord& word) {
    return word.text.starts_with("--gres") || word.text.starts_with("--gpu") || word.text.starts_with("-G");
  };
  Launcher launcher{.chooses_gpus = name_of(command[0]) == "srun" &&
                                    std::ranges::any_of(std::span(words).first(words.size() - unwrapped(words).size()),
                                                        asks_for_gpus),
                    .is_mpi = name_of(command[0]).starts_with("mpi"),
                    .sets_library_path = std::ranges::any_of(
                        changes.assignments, [](const ShellWord& word) { return word.text.starts_with("LD_"); }),
                    .drops_library_path = changes.removes("LD_LIBRARY_PATH"),
                    .processes = processes_on_node(words, false)};
  if (const auto call = read_container_call(command);
      call && !call->command.empty() && contains(vendors(), call->command[0], &Vendor::container_option))
    launcher.misplaced_option = call->command[0];
  return launcher;
}

void aim_at_command(const Strings& command, Order& order) {
  auto& request = order.request;
  order.question.purpose = Purpose::gate;
  order.launcher = launcher_of(command);
  const auto inner = inner_command(command, request);
  order.container = read_container_call(inner);
  request.variables = allowed_variables();
  request.job = job_of(request.variables);
  request.targets.clear();
  request.command = order.container ? order.container->command : inner;
  // Starting a driver opens every GPU that it can see. Cards that have no such driver are often handed out under
  // another name than "gpu".
  const auto is_given = [&](const Vendor& vendor) {
    return vendor.python_probe != nullptr && request.variables.has(vendor.mask);
  };
  const bool has_devices =
      order.question.gpus.empty() && (!request.job.lacks_gpus() || std::ranges::any_of(vendors(), is_given));
  order.wanted = {.devices = has_devices,
                  .trials = has_devices,
                  .software = true,
                  .topology = has_devices && request.job.exists(),
                  .site = true,
                  .frameworks = order.wanted.frameworks};
}

Case observe_command(const Order& order) {
  auto seen = observe(order);
  if (const auto& command = seen.launch().command; command && command->is_shell && !order.container)
    follow_wrapper(order, seen);
  return seen;
}

Report judge_and_rehearse(const Order& order, Case& seen) {
  auto report = judge(seen);
  const auto& launch = seen.launch();
  // In a container it was the inner gpuready's to rehearse.
  if (!report.wanted_rehearsal || launch.container) return report;
  auto probe = rehearsal_probe(launch.command.value(), *report.wanted_rehearsal);
  probe.subject = encode({.launch = {.command = launch.command, .software = launch.software}}) +
                  join(mapped(report.devices, &Device::name), "");
  gather(order, {probe}, order.deadline(framework_deadline), seen);
  return judge(seen);
}

}  // namespace gpuready
