// A Python environment as a whole: its interpreter, and packages that hide or overwrite each other.
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "rules/fixes.hpp"

namespace gpuready {
namespace {

void judge_interpreter(const Environment& environment, Report& report) {
  if (const auto& broken = environment.broken_python) {
    report.findings.push_back(
        {.code = "python-broken",
         .status = Status::fail,
         .subject = environment.name,
         .summary = formatted("{} {}", broken->path, broken->reason),
         .fixes = {broken->path == "PYTHONHOME"
                       ? command("unset PYTHONHOME")
                       : advice("Load the Python module that it was made with, or make the environment again.")}});
  }
  if (!environment.python_on_path.empty()) {
    report.findings.push_back(
        {.code = "python-not-first",
         .status = Status::warn,
         .subject = environment.name,
         .summary = formatted("{} is activated, but `python` is {}", environment.name, environment.python_on_path),
         .evidence = {"A module that is loaded after the activation puts its own Python first."},
         .fixes = {command(formatted("export PATH={}:$PATH", shell_word(parent_of(environment.python))))}});
  }
}

void judge_shadows(const Case& context, const Environment& environment, Report& report) {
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
    report.findings.push_back(std::move(finding));
  }
}

// Of nvidia-cudnn-cu12 or cupy-cuda12x.
std::optional<int> cuda_major_in(std::string_view pinned) {
  const auto name = before(pinned, "==");
  const auto suffix = name.substr(name.rfind('-') + 1);
  return parse_number(after(suffix, suffix.starts_with("cuda") ? "cuda" : "cu").substr(0, 2));
}

// Uninstalling either takes the shared files with it, so the one that is kept has to be installed again.
void judge_overlap(const Software& software, const Overlap& overlap, Report& report) {
  const auto& environment = software.environment.value();
  const auto user_of = [&](const std::string& pinned) {
    return find_by(software.packages, true, [&](const Package& package) {
      return package.role == Role::framework && package.cuda && package.cuda->major() == cuda_major_in(pinned);
    });
  };
  const auto* victim = overlap.is_winner_known && cuda_major_in(overlap.winner) != cuda_major_in(overlap.loser)
                           ? user_of(overlap.loser)
                           : nullptr;
  const auto& [kept, dropped] =
      victim != nullptr ? std::tie(overlap.loser, overlap.winner) : std::tie(overlap.winner, overlap.loser);
  const auto name = [](const std::string& pinned) { return std::string(before(pinned, "==")); };
  Finding finding{
      .code = "wheels-overlap",
      .status = victim != nullptr ? Status::fail : Status::warn,
      .subject = victim != nullptr ? victim->name : name(overlap.loser),
      .summary = formatted("{} has overwritten the files of {}", name(overlap.winner), name(overlap.loser)),
      .evidence = {formatted("{} and {} both install {}.", overlap.winner, overlap.loser, name_of(overlap.file))},
      .fixes = {command(
          formatted("{} && {}", pip_uninstall(&environment, {name(dropped)}), pip_reinstall(&environment, kept)))}};
  if (victim != nullptr)
    finding.evidence.push_back(
        formatted("{} is built for CUDA {}, and would load the other's copy.", victim->name, victim->cuda->major()));
  if (victim != nullptr && user_of(overlap.winner) != nullptr) {
    finding.fixes.push_back(advice(formatted("Keep {} and {} in separate environments, or on one CUDA major.",
                                             victim->name, user_of(overlap.winner)->name)));
  }
  report.findings.push_back(std::move(finding));
}

void judge_lost_packages(const Environment& environment, Report& report) {
  for (const auto& [pinned, required_by] : environment.lost_packages) {
    report.findings.push_back({.code = "package-incomplete",
                               .status = required_by.empty() ? Status::warn : Status::fail,
                               .subject = required_by.empty() ? std::string(before(pinned, "==")) : required_by,
                               .summary = formatted("{} is listed as installed, but its files are gone{}", pinned,
                                                    required_by.empty() ? "" : formatted("; {} needs it", required_by)),
                               .fixes = {command(pip_reinstall(&environment, pinned))}});
  }
}

void judge_bad_paths(const Environment& environment, Report& report) {
  const auto add = [&](const std::vector<BadPath>& paths, const char* code, const char* trouble, const char* mend) {
    if (paths.empty()) return;
    const auto names = mapped(paths, &BadPath::path);
    report.findings.push_back({.code = code,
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

void judge_environments(const Case& context, Report& report) {
  if (!context.snapshot.software) return;
  const auto targets = context.software();
  for (const auto& software : targets) {
    if (!software.environment) continue;
    const auto& environment = *software.environment;
    judge_interpreter(environment, report);
    judge_shadows(context, environment, report);
    for (const auto& overlap : environment.overlaps) judge_overlap(software, overlap, report);
    judge_lost_packages(environment, report);
    judge_bad_paths(environment, report);
  }
  for (const auto& software : targets) {
    const auto matters = [](const Package& package) {
      return package.role == Role::framework || package.uses_accelerator();
    };
    const auto& name = software.environment ? software.environment->name : software.target;
    if (std::ranges::none_of(software.packages, matters)) {
      report.findings.push_back(
          {.code = "no-gpu-software",
           .status = context.targets.source == TargetSource::named ? Status::not_checked : Status::pass,
           .subject = name,
           .summary = formatted("{} has no GPU framework and no device code", name)});
    }
  }
  if (const auto& lost = context.snapshot.software->lost_environment; !lost.empty() && !context.in_container()) {
    report.findings.push_back(
        {.code = "python-broken",
         .status = Status::warn,
         .subject = lost,
         .summary = formatted("the activated environment, {}, does not exist", context.variables()[lost]),
         .evidence = {"An environment that was moved or renamed still activates its old path, so `python` is another."},
         .fixes = {advice("Move it back, or make it again where it is now.")}});
  } else if (targets.empty() && context.snapshot.software->bad_inputs.empty()) {
    report.findings.push_back(
        {.code = "no-gpu-software",
         .status = context.targets.source == TargetSource::named ? Status::not_checked : Status::pass,
         .subject = "the environment",
         .summary = "no Python environment is active, so no software was checked",
         .fixes = {advice("Activate one, or name it: gpuready check ENVIRONMENT")}});
  }
}

}  // namespace gpuready
