// What `run` has to say of its command: its launcher, its container, and whether it has a GPU.
#include "judge/rules.hpp"

namespace gpuready {
namespace {

// What the command's own launcher will change, after this check.
std::optional<Finding> judge_launcher(const Context& context) {
  const auto launcher = context.launch.launcher.value_or(Launcher{});
  if (!launcher.misplaced_option.empty()) {
    return Finding{
        .code = "container-without-gpu",
        .status = Status::fail,
        .subject = "the command",
        .summary = formatted("{} stands after the image, where it is taken for the program", launcher.misplaced_option),
        .fixes = {advice("Put it before the image's name.")}};
  }
  if (launcher.chooses_gpus) {
    return Finding{.code = "command-unfollowed",
                   .status = Status::not_checked,
                   .subject = "the step",
                   .summary = "srun chooses the step's GPUs after this check, so those were not checked",
                   .fixes = {advice("Put gpuready after srun: srun OPTIONS gpuready run -- COMMAND")}};
  }
  const auto& processes = launcher.processes;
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

Strings gpu_software(const Context& context, bool or_may) {
  Strings titles;
  for (const auto& subject : subjects_of(context)) {
    const bool is_loaded = !context.question.is_gate() || !subject.software.environment ||
                           (or_may && subject.package.role == Role::framework) || !imports_that_load(subject).empty();
    if (subject.package.role != Role::extension && subject.package.uses_accelerator() && is_loaded)
      titles.push_back(subject.title());
  }
  return titles;
}

void judge_launch(const Context& context, Findings& findings) {
  if (!context.question.is_gate()) return;
  const auto launcher = judge_launcher(context);
  add_if_any(findings, launcher);
  if (const auto& command = context.launch.command;
      command && !command->doubt.empty() && !command->is_followed && !launcher) {
    add_if_any(
        findings,
        Finding{
            .code = "command-unfollowed",
            .status = Status::not_checked,
            .subject = "the command",
            .summary = formatted("the command {}, so its software was not checked", command->doubt),
            .fixes = {advice("Put `gpuready run --` directly before the program, once its environment is active.")}});
  }
}

std::optional<Finding> judge_cpu_run(const Context& context) {
  const auto software = gpu_software(context, true);
  if (software.empty() || judge_launcher(context) || context.wants_gpu() || !context.question.gpus.empty())
    return std::nullopt;
  const bool is_job = context.job.exists();
  return Finding{.code = "no-gpu-requested",
                 .status = Status::warn,
                 .subject = is_job ? "the job" : "this machine",
                 .summary = formatted("{} is built for GPUs, and {}", listed(software),
                                      is_job ? "this job was granted none" : "there is none here"),
                 .evidence = {"It will run on the CPU."},
                 .fixes = {advice(formatted("Ask for one, as in: {}", context.scheduler().submit_with_gpu)),
                           advice("If that is meant, say so: gpuready run --gpu none -- COMMAND")}};
}

void judge_container(const Context& context, Findings& findings) {
  const auto& container = context.launch.container;
  if (!container || container->error.empty() || context.launch.has_bad_inputs() || context.launch.interruption) return;
  add_if_any(
      findings,
      Finding{.code = "image-unchecked",
              .status = Status::not_checked,
              .subject = container->image,
              .summary = formatted("nothing inside {} was checked: {}", shell_word(container->image), container->error),
              .fixes = {advice(
                  "See whether it starts: apptainer exec IMAGE true. To check a remote image, pull it first.")}});
}

}  // namespace gpuready
