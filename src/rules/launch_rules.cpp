// What `run` makes of the findings: only what would stop this command keeps it from starting.
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "facts/allocation.hpp"
#include "rules/rules.hpp"
#include "script/containers.hpp"
#include "script/launchers.hpp"

namespace gpuready {
namespace {

bool is_imported(const Case& context, std::string_view name) {
  auto module = lower(name);
  std::ranges::replace(module, '-', '_');
  const auto& command = context.snapshot.context.command;
  return command && contains(command->imports, module, lower);
}

bool is_loaded(const Subject& subject) {
  const auto& [context, software, package] = subject;
  if (!software.environment || package.name == "python" || is_imported(context, package.name)) return true;
  if (package.role != Role::framework) return false;
  const auto builds_on_it = [&](const Package& other) {
    return other.extends == package.name && is_imported(context, other.name);
  };
  return std::ranges::count(software.packages, Role::framework, &Package::role) == 1 ||
         std::ranges::any_of(software.packages, builds_on_it);
}

bool breaks_import(const Package& package, const Finding& finding) {
  const auto always = words(
      "numpy-too-new package-shadowed package-incomplete wrong-cpu wrong-python glibc-too-old framework-failed "
      "framework-wrong");
  return contains(always, finding.code) || !package.absent_files.empty() ||
         contains(package.problems, false, &LoadProblem::costs_only_gpu);
}

// Why a failure will not stop the command. Empty if it will.
std::string excuse_for(const Case& context, const Finding& finding) {
  if (!context.snapshot.context.command->doubt.empty()) return "The command may not use this environment.";
  const auto* unloaded = "The command is not known to load it.";
  bool is_known = false;
  for (const auto& subject : subjects_of(context)) {
    const auto* environment = subject.environment();
    const auto is_hurt = [&](const Shadow& shadow) {
      return finding.code == "package-shadowed" && !shadow.breaks.empty() &&
             lower(before(shadow.breaks, " ")) == lower(subject.package.distribution);
    };
    if (subject.package.name != finding.subject && !contains(subject.package.plugins, finding.subject, &Plugin::name) &&
        (environment == nullptr || std::ranges::none_of(environment->shadows, is_hurt)))
      continue;
    is_known = true;
    if (is_loaded(subject))
      return context.wants_gpu() || breaks_import(subject.package, finding) ? "" : "It matters only on a GPU.";
  }
  if (finding.code != "package-shadowed") return is_known ? unloaded : "";
  for (const auto& software : context.snapshot.software->targets) {
    for (const auto& shadow : software.environment ? software.environment->shadows : std::vector<Shadow>{}) {
      if (!shadow.breaks.empty() && is_imported(context, before(shadow.breaks, " "))) return "";
    }
  }
  return unloaded;
}

// What the command's own launcher will change, after this check.
std::optional<Finding> judge_launcher(const Case& context) {
  const auto& typed = context.question.command;
  const auto words = as_shell_words(typed);
  const auto own = std::span(words).first(words.size() - unwrapped(words).size());
  if (const auto call = read_container_call(typed);
      call && !call->command.empty() && (call->command[0] == "--nv" || call->command[0] == "--rocm")) {
    return Finding{
        .code = "container-without-gpu",
        .status = Status::fail,
        .subject = "the command",
        .summary = formatted("{} stands after the image, where it is taken for the program", call->command[0]),
        .fixes = {advice("Put it before the image's name.")}};
  }
  if (name_of(typed.front()) == "srun" && std::ranges::any_of(own, [](const ShellWord& word) {
        return word.text.starts_with("--gres") || word.text.starts_with("--gpu") || word.text.starts_with("-G");
      })) {
    return Finding{.code = "command-unfollowed",
                   .status = Status::not_checked,
                   .subject = "the step",
                   .summary = "srun chooses the step's GPUs after this check, so those were not checked",
                   .fixes = {advice("Put gpuready after srun: srun OPTIONS gpuready run -- COMMAND")}};
  }
  const auto processes = processes_on_node(words, false);
  if (context.devices.empty() || !(processes > std::ssize(context.devices))) return std::nullopt;
  return Finding{
      .code = "ranks-outnumber-devices",
      .status = Status::warn,
      .subject = "the command",
      .summary =
          formatted("torchrun will start {} processes on {}", *processes, counted(context.devices.size(), "device")),
      .evidence = {"Code that takes its local rank for the device's number stops with \"invalid device ordinal\"."},
      .fixes = {advice(formatted("Use --nproc_per_node={}, or ask for more GPUs.", context.devices.size()))}};
}

}  // namespace

Strings gpu_software(const Case& context) {
  Strings titles;
  for (const auto& subject : subjects_of(context)) {
    if (subject.package.role != Role::extension && subject.package.uses_accelerator() && is_loaded(subject))
      titles.push_back(subject.title());
  }
  return titles;
}

void judge_launch(const Case& context, Report& report) {
  const auto& command = context.snapshot.context.command;
  if (context.question.command.empty()) return;
  const auto launcher = judge_launcher(context);
  report.add(launcher);
  if (!command) return;
  for (auto& finding : report.findings) {
    if (finding.status != Status::fail || finding.owner != Owner::user) continue;
    const bool is_software = finding.code.starts_with("package-") || finding.code == "python-broken" ||
                             std::ranges::any_of(subjects_of(context), [&](const Subject& subject) {
                               return subject.package.name == finding.subject;
                             });
    const auto excuse = is_software                                              ? excuse_for(context, finding)
                        : finding.code == "libcuda-stub" && !context.wants_gpu() ? "It matters only on a GPU."
                                                                                 : "";
    if (excuse.empty()) continue;
    finding.status = Status::warn;
    finding.evidence.push_back(excuse);
  }
  if (!command->doubt.empty() && !launcher) {
    report.add(Finding{
        .code = "command-unfollowed",
        .status = Status::not_checked,
        .subject = "the command",
        .summary = formatted("the command {}, so its software is unknown", command->doubt),
        .fixes = {advice("Put `gpuready run --` directly before the program, once its environment is active.")}});
  }
  const auto software = gpu_software(context);
  if (software.empty() || launcher || contains(report.findings, "no-visible-device", &Finding::code) ||
      context.wants_gpu() || !context.question.gpus.empty() ||
      contains(report.findings, Status::fail, &Finding::status))
    return;
  const bool is_job = in_job(context.variables());
  report.add(Finding{.code = "no-gpu-requested",
                     .status = Status::warn,
                     .subject = is_job ? "the job" : "this machine",
                     .summary = formatted("{} is built for GPUs, and {}", listed(software),
                                          is_job ? "this job was granted none" : "there is none here"),
                     .evidence = {"It will run on the CPU."},
                     .fixes = {advice("Ask for one, as in: sbatch --gres=gpu:1"),
                               advice("If that is meant, say so: gpuready run --gpu none -- COMMAND")}});
}

void judge_container(const Case& context, Report& report) {
  const auto subjects = subjects_of(context);
  for (auto& finding : report.findings) {
    const auto installs = [](const Fix& fix) { return fix.is_command && fix.text.contains(" install "); };
    if (subjects.empty() || std::ranges::none_of(finding.fixes, installs)) continue;
    const auto own = std::ranges::find(subjects, finding.subject, [](const Subject& one) { return one.package.name; });
    const auto& image = (own == subjects.end() ? subjects.front() : *own).software.image;
    if (!image.empty())
      finding.evidence.push_back(formatted("That is inside {}, so the fix belongs in its recipe.", image));
  }
  const auto& container = context.snapshot.context.container;
  if (!container) return;
  if (container->error.empty() || contains(report.findings, "input-unreadable", &Finding::code) ||
      context.snapshot.interruptions.contains("container"))
    return;
  report.add(Finding{
      .code = "image-unchecked",
      .status = Status::not_checked,
      .subject = container->image,
      .summary = formatted("nothing inside {} was checked: {}", shell_word(container->image), container->error),
      .fixes = {advice("See whether it starts: apptainer exec IMAGE true. To check a remote image, pull it first.")}});
}

}  // namespace gpuready
