#include <cstdlib>

#include "base/embedded.hpp"
#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/storage.hpp"
#include "base/watchdog.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/probes.hpp"
#include "model/offers.hpp"
#include "render/job_script.hpp"
#include "render/json.hpp"
#include "render/redaction.hpp"
#include "rules/job_rules.hpp"
#include "shell/outline.hpp"

namespace gpuready {
namespace {

constexpr std::size_t largest_template_bytes = 1U << 20U;

bool is_built_in(const std::string& name) { return !embedded("templates/" + name + ".sh").empty(); }

std::expected<std::string, std::string> read_template(const std::string& name, const SiteSettings& site) {
  Files files;
  const auto own = path_in(site.templates, name + ".sh");
  const bool is_sites = !site.templates.empty() && !name.contains('/') && files.exists(own);
  if (!is_sites && is_built_in(name)) return std::string(embedded("templates/" + name + ".sh"));
  const auto text = files.read(is_sites ? own : name, largest_template_bytes + 1);
  if (text && text->size() <= largest_template_bytes) return *text;
  return std::unexpected(
      formatted("the template {} {}", shell_word(name), text ? "is larger than 1 MiB" : text.error().reason));
}

// By name only if the script loads a module for it.
std::string own_name(const Options& options) {
  const bool is_loaded = lower(module_lines(options.job, options.question.site)).contains("load gpuready");
  return is_loaded ? "gpuready" : Files().real_path("/proc/self/exe");
}

std::expected<std::string, std::string> render(const Options& options, const JobSetting& setting, const JobPlan& plan) {
  const auto pattern = read_template(plan.kind, options.question.site);
  if (!pattern) return pattern;
  auto slots = slots_for(setting, plan, *pattern, own_name(options));
  for (const auto& assignment : options.job.settings) {
    const std::string name(before(assignment, "="));
    if (!assignment.contains('=') || !pattern->contains("<" + name + ">"))
      return std::unexpected(formatted("--set takes NAME=VALUE, and the template has no slot <{}>", name));
    slots.text[name] = after(assignment, "=");
  }
  return fill_template(*pattern, slots);
}

ExitCode deliver(const Options& options, Report report, std::string script) {
  if (report.status() == Status::fail) script.clear();
  std::erase_if(report.findings, [](const Finding& finding) { return finding.status == Status::pass; });
  report.settle();
  mask_secrets(report);
  const auto& path = options.job.destination;
  if (!script.empty() && !path.empty()) {
    note_step("writing " + path);
    if (Files().exists(path) && !options.job.overwrites)
      return refuse(shell_word(path) + " exists; add --force to replace it");
    if (const auto written = replace_file(path, script); !written)
      return refuse(shell_word(path) + " " + written.error());
  }
  if (options.format == Format::json) return print(job_json(report, script), report.exit_code(false));
  Layout layout(false);
  write_findings(layout, report.findings, options.verbose);
  write_all(STDERR_FILENO, layout.text());
  if (script.empty()) complain("no script was written, since the job could not run");
  if (!script.empty() && !path.empty()) complain(formatted("wrote {0}; submit it with: sbatch {0}", shell_word(path)));
  return print(path.empty() ? script : "", report.exit_code(false));
}

}  // namespace

ExitCode run_job(const Options& options) {
  const auto size = job_size(options.job.directives);
  if (!size) return refuse(size.error());
  auto question = options.question;
  question.is_choosing = true;
  if (!size->type.empty()) question.gpus = {size->type};
  const auto has_newline = [](const std::string& text) { return text.find_first_of("\r\n") != std::string::npos; };
  if (has_newline(join(question.gpus, "") + join(question.partitions, "") + question.site.account +
                  question.site.partition))
    return refuse("a GPU type, partition or account holds a newline, which no directive can");
  const bool is_handout = !options.job.pattern.empty() && !is_built_in(options.job.pattern);
  if (options.operands.empty() && !is_handout)
    return refuse("say what the job is to run, as in: gpuready job -- python train.py");
  if (options.operands.size() == 1 && options.operands[0].contains(' ') && !Files().exists(options.operands[0]))
    return refuse(
        formatted("{} is one word; leave out the quotes, or put bash -c before it", shell_word(options.operands[0])));
  auto request = request_for(options);
  request.script = "the script";
  request.script_text =
      formatted("#!/bin/bash\n{}\n", directive_lines({filtered(options.job.directives.all,
                                                               [](const Directive& one) {
                                                                 return contains(std::array{"output", "error", "chdir"},
                                                                                 one.option);
                                                               })})) +
      module_lines(options.job, question.site);
  auto command = options.job.image.empty() ? Strings{} : Strings{"apptainer", "exec", options.job.image};
  append(command, options.operands);
  request.draft = {options.job.environment, command_line(command)};
  const auto draft = observe_script(options, request);
  if (draft.script->prefix.empty() && !options.job.environment.empty() && cluster_of(draft) != nullptr &&
      !draft.script->is_uncertain)
    return refuse(formatted("{} is no environment", shell_word(options.job.environment)));
  const JobSetting setting{options.job, options.operands, draft, question, *size};
  auto [plan, report] = choose_job(setting);
  if (!plan) return deliver(options, report, "");
  const auto script = render(options, setting, *plan);
  if (!script) return refuse(script.error());
  if (!is_handout) return deliver(options, judge_job(setting, *plan, report), *script);
  request.script_text = *script;
  request.draft.reset();
  return deliver(options,
                 judge(observe_script(options, request, &draft), {.site = question.site, .driver = question.driver}),
                 *script);
}

}  // namespace gpuready
