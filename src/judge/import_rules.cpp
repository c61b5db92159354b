// What a program imports: whether it is there, and whether any of it can use a GPU.
#include <algorithm>

#include "advice/commands.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "judge/rules.hpp"

namespace gpuready {
namespace {

Finding judge_missing(const Environment& environment, const MissingModule& missing) {
  const bool is_own = missing.needed_by.empty();
  const auto importer = is_own ? "the program" : missing.needed_by;
  Finding finding{
      .code = "module-missing",
      .status = missing.is_in_doubt ? Status::warn : Status::fail,
      .subject = is_own ? missing.module : missing.needed_by,
      .summary = formatted("{} imports {}, which is not installed in {}", importer, missing.module, environment.prefix),
      .evidence = {formatted("It would stop with \"No module named '{}'\".", missing.module)},
      .cause = is_own ? environment.prefix : missing.module,
      .harm = Harm::import};
  if (!missing.importer.empty()) finding.evidence.push_back(formatted("The import is in {}.", missing.importer));
  if (missing.is_in_doubt) finding.evidence.emplace_back("An earlier line may tell Python where else to look.");
  if (missing.is_purged) {
    finding.code = "package-incomplete";
    finding.summary =
        formatted("{} is listed as installed, but its files are gone; {} needs it", missing.requirement, importer);
    finding.cause = missing.requirement;
    finding.fixes = {install_command(pip_reinstall(&environment, missing.requirement))};
  } else if (!missing.requirement.empty()) {
    finding.fixes = {install_command(pip_install(&environment, {missing.requirement}))};
  } else {
    finding.fixes = {advice("Install it in this environment, on the login node.")};
    if (!is_own) finding.fixes.push_back(advice("`pip check` lists the requirements that are not met."));
    if (is_own)
      finding.fixes.insert(
          finding.fixes.begin(),
          advice(formatted("Activate {}, in the job script, before this command.",
                           missing.elsewhere.empty() ? "the environment that has it" : missing.elsewhere.front())));
  }
  if (!missing.elsewhere.empty())
    finding.evidence.push_back(formatted("It is installed in {}.", listed(missing.elsewhere, 3)));
  return finding;
}

Finding judge_pin(const Environment& environment, const BrokenPin& pin) {
  return {.code = "version-conflict",
          .status = Status::warn,
          .subject = pin.needed_by,
          .summary = formatted("{} needs {}, and {} is installed", pin.needed_by, pin.requirement, pin.installed),
          .evidence = {"The two are released as a pair, and other pairs fail when a kernel is compiled."},
          .fixes = {install_command(pip_install(&environment, {pin.requirement}))}};
}

bool is_gpu_software(const Package& package) {
  return package.role == Role::framework || package.uses_accelerator() || !package.unfit_build.empty();
}

Finding judge_lack_of_gpu_software(const Context& context, const Software& software) {
  const auto& environment = software.environment;
  const auto& name = environment ? environment->name : software.target;
  Finding finding{.code = "no-gpu-software",
                  .status = context.destination.source == GpuSource::named ? Status::not_checked : Status::pass,
                  .subject = name,
                  .summary = formatted("{} has no GPU framework and no device code", name)};
  if (environment && !environment->unused.empty())
    finding.summary = formatted("the program is not seen to import {}, nor anything else that uses a GPU",
                                listed(environment->unused));
  const auto& script = context.seen.script;
  const bool is_gpu_job = context.wants_gpu() && (script || (context.question.is_gate() && context.job.exists()));
  // Another step of the job may be the one for the GPU.
  if (!is_gpu_job || context.seen.has_package(is_gpu_software)) return finding;
  finding.status = Status::not_checked;
  if (!environment || !environment->missing_modules.empty() || (script && !script->problems.empty())) return finding;
  finding.status = Status::warn;
  finding.evidence = {"The job asks for a GPU, and would leave it idle."};
  finding.fixes = {advice("Activate the environment that has the GPU software, or install a GPU build of it."),
                   advice("If it needs no GPU, ask for none.")};
  return finding;
}

}  // namespace

void judge_imports(const Context& context, Findings& findings) {
  for (const auto* software : context.software()) {
    if (const auto& environment = software->environment) {
      for (const auto& missing : environment->missing_modules) {
        // `run` asks Python itself about these.
        const bool is_left_to_gate = missing.needed_by.empty() && !missing.is_purged && context.question.is_gate() &&
                                     !context.launch.command.value_or(CommandFacts{}).python.empty();
        if (!is_left_to_gate) findings.push_back(judge_missing(*environment, missing));
      }
      for (const auto& pin : environment->broken_pins) findings.push_back(judge_pin(*environment, pin));
    }
    if (software->program && !software->program->doubt.empty()) {
      findings.push_back({.code = "imports-unchecked",
                          .status = Status::not_checked,
                          .subject = software->target,
                          .summary = "the program's imports were not checked: " + software->program->doubt,
                          .evidence = {"Everything in its environment was judged instead."}});
    }
    // What is missing may be the GPU software, or import it.
    const bool is_told = software->environment &&
                         contains(software->environment->missing_modules, "", &MissingModule::needed_by) &&
                         !context.question.is_gate();
    if (!is_told && std::ranges::none_of(software->packages, is_gpu_software))
      findings.push_back(judge_lack_of_gpu_software(context, *software));
  }
}

}  // namespace gpuready
