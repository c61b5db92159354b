// What `run` has to say of its command: its launcher, its container, and whether it has a GPU.
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "facts/allocation.hpp"
#include "rules/rules.hpp"
#include "shell/containers.hpp"
#include "shell/launchers.hpp"

namespace gpuready {
namespace {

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

Strings gpu_software(const Case& context, bool or_may) {
  Strings titles;
  for (const auto& subject : subjects_of(context)) {
    const bool is_loaded = context.question.command.empty() || !subject.software.environment ||
                           (or_may && subject.package.role == Role::framework) || !imports_that_load(subject).empty();
    if (subject.package.role != Role::extension && subject.package.uses_accelerator() && is_loaded)
      titles.push_back(subject.title());
  }
  return titles;
}

void judge_launch(const Case& context, Report& report) {
  if (context.question.command.empty()) return;
  const auto launcher = judge_launcher(context);
  report.add(launcher);
  if (const auto& command = context.snapshot.context.command; command && !command->doubt.empty() && !launcher) {
    report.add(Finding{
        .code = "command-unfollowed",
        .status = Status::not_checked,
        .subject = "the command",
        .summary = formatted("the command {}, so its software was not checked", command->doubt),
        .fixes = {advice("Put `gpuready run --` directly before the program, once its environment is active.")}});
  }
  const auto software = gpu_software(context, true);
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
