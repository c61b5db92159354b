// A Python environment as a whole: its interpreter, and packages that hide or overwrite each other.
#include "advice/fixes.hpp"
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "judge/blame.hpp"

namespace gpuready {
namespace {

void judge_interpreter(const Environment& environment, Findings& findings) {
  if (const auto& broken = environment.broken_python) {
    findings.push_back(
        {.code = "python-broken",
         .status = Status::fail,
         .subject = environment.name,
         .summary = formatted("{} {}", broken->path, broken->reason),
         .fixes = {broken->path == "PYTHONHOME"
                       ? command("unset PYTHONHOME")
                       : advice("Load the Python module that it was made with, or make the environment again.")}});
  }
  if (!environment.python_on_path.empty()) {
    findings.push_back(
        {.code = "python-not-first",
         .status = Status::warn,
         .subject = environment.name,
         .summary = formatted("{} is activated, but `python` is {}", environment.name, environment.python_on_path),
         .evidence = {"A module that is loaded after the activation puts its own Python first."},
         .fixes = {command(formatted("export PATH={}:$PATH", shell_word(parent_of(environment.python))))}});
  }
}

void judge_shadows(const Context& context, const Environment& environment, Findings& findings) {
  std::map<std::string, std::vector<Shadow>> by_folder;
  for (const auto& shadow : environment.shadows) by_folder[shadow.folder].push_back(shadow);
  for (auto& [folder, shadows] : by_folder) {
    std::ranges::stable_partition(shadows, [](const Shadow& shadow) { return !shadow.breaks.empty(); });
    const auto& first = shadows.front();
    const auto describe = [](const Shadow& shadow) {
      return formatted("{} {} in place of {}", shadow.name, shadow.version, shadow.hidden_version);
    };
    Finding finding{
        .code = "package-shadowed",
        .status = first.breaks.empty() ? Status::warn : Status::fail,
        .subject = first.name,
        .summary = formatted("{} hides the environment's {}", first.source == "PYTHONPATH" ? "PYTHONPATH" : "~/.local",
                             listed(mapped(shadows, &Shadow::name), 3)),
        .evidence = {formatted("Python would import {}, from {}.", listed(mapped(shadows, describe), 4), folder)}};
    if (!first.breaks.empty()) finding.evidence.push_back(first.breaks + ".");
    finding.fixes = {unshadow(context, first)};
    findings.push_back(std::move(finding));
  }
}

// Uninstalling either takes the shared files with it, so the one that is kept has to be installed again.
void judge_overlap(const Context& context, const Environment& environment, const Overlap& overlap, Findings& findings) {
  const bool has_victim = !overlap.victim.empty();
  const bool keeps_loser = has_victim || overlap.is_cpu_twin;
  const auto& [kept, dropped] =
      keeps_loser ? std::tie(overlap.loser, overlap.winner) : std::tie(overlap.winner, overlap.loser);
  const auto name = [](const std::string& pinned) { return std::string(before(pinned, "==")); };
  Finding finding{
      .code = "wheels-overlap",
      .status = has_victim || (overlap.is_cpu_twin && context.wants_gpu()) ? Status::fail : Status::warn,
      .subject = has_victim ? overlap.victim : name(overlap.loser),
      .summary = formatted("{} has overwritten the files of {}", name(overlap.winner), name(overlap.loser)),
      .evidence = {formatted("{} and {} both install {}.", overlap.winner, overlap.loser, name_of(overlap.file))},
      .fixes = {install_command(
          formatted("{} && {}", pip_uninstall(&environment, {name(dropped)}), pip_reinstall(&environment, kept)))}};
  if (overlap.is_cpu_twin)
    finding.evidence.emplace_back("Only the CPU build is left, so a job would leave its GPU idle.");
  if (has_victim)
    finding.evidence.push_back(
        formatted("{} is built for {}, and would load the other's copy.", overlap.victim, overlap.victim_toolkit));
  if (has_victim && !overlap.rival.empty()) {
    finding.fixes.push_back(
        advice(formatted("Keep {} and {} in separate environments, or on one major release of the toolkit.",
                         overlap.victim, overlap.rival)));
  }
  findings.push_back(std::move(finding));
}

void judge_lost_packages(const Environment& environment, Findings& findings) {
  for (const auto& [pinned] : environment.lost_packages) {
    // That is told with the import that fails.
    if (contains(environment.missing_modules, pinned, &MissingModule::requirement)) continue;
    findings.push_back({.code = "package-incomplete",
                        .status = Status::warn,
                        .subject = std::string(before(pinned, "==")),
                        .summary = pinned + " is listed as installed, but its files are gone",
                        .fixes = {install_command(pip_reinstall(&environment, pinned))}});
  }
}

void judge_bad_paths(const Environment& environment, Findings& findings) {
  const auto add = [&](const std::vector<BadPath>& paths, Code code, const char* trouble, const char* mend) {
    if (paths.empty()) return;
    const auto names = mapped(paths, &BadPath::path);
    findings.push_back({.code = code,
                        .status = Status::warn,
                        .subject = names.front(),
                        .summary = formatted("{} {}", listed(names, 2), trouble),
                        .evidence = {"Python could not import from there either. The rest was checked."},
                        .fixes = {command(formatted("{} {}", mend, shell_word(names.front())))}});
  };
  add(environment.unreadable, "path-unreadable", "cannot be read", "chmod -R a+rX");
  add(environment.broken_links, "link-broken", "is a link that leads nowhere", "rm");
}

}  // namespace

void judge_environments(const Context& context, Findings& findings) {
  if (!context.launch.software) return;
  const auto targets = context.software();
  for (const auto* software : targets) {
    if (!software->environment) continue;
    const auto& environment = *software->environment;
    judge_interpreter(environment, findings);
    judge_shadows(context, environment, findings);
    for (const auto& overlap : environment.overlaps) judge_overlap(context, environment, overlap, findings);
    judge_lost_packages(environment, findings);
    judge_bad_paths(environment, findings);
  }
  if (const auto& lost = context.launch.software->lost_environment; !lost.empty() && !context.in_container()) {
    findings.push_back(
        {.code = "python-broken",
         .status = Status::warn,
         .subject = lost,
         .summary = formatted("the activated environment, {}, does not exist", context.variables()[lost]),
         .evidence = {"An environment that was moved or renamed still activates its old path, so `python` is another."},
         .fixes = {advice("Move it back, or make it again where it is now.")}});
  } else if (targets.empty() && context.launch.software->bad_inputs.empty()) {
    findings.push_back({.code = "no-gpu-software",
                        .status = context.destination.source == GpuSource::named ? Status::not_checked : Status::pass,
                        .subject = "the environment",
                        .summary = "no Python environment is active, so no software was checked",
                        .fixes = {advice("Activate one, or name it: gpuready check ENVIRONMENT")}});
  }
}

}  // namespace gpuready
