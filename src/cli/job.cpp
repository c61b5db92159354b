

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
#include "model/gpu_labels.hpp"
#include "model/offers.hpp"
#include "render/job_script.hpp"
#include "render/json.hpp"
#include "render/redaction.hpp"
#include "script/shell.hpp"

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

// Without Slurm, the options are taken at their word.
std::vector<std::optional<Offer>> candidates(const JobSetting& setting, const Report& report) {
  const auto& question = setting.question;
  const bool wants_gpus = setting.size.gpus_per_node > 0 || !question.gpus.empty();
  if (setting.size.gpus_per_node == 0 || setting.options.pattern == "cpu") return {std::nullopt};
  if (report.targets.source == TargetSource::cluster)
    return mapped(ranked_offers(setting, report.targets.offers),
                  [](const Offer& offer) { return std::optional(offer); });
  if (cluster_of(setting.snapshot) != nullptr && !wants_gpus) return {std::nullopt};
  const auto label = question.gpus.empty() ? "" : question.gpus.front();
  const auto partition = question.partitions.empty() ? question.site.partition : join(question.partitions, ",");
  const auto models =
      label.empty() ? identify_gpu("", {}, partition, question.site).models : gpus_named(label, question.site);
  return {Offer{.partition = partition, .type = Capability::parse(label) ? "" : label, .models = models}};
}

// The first whose request the cluster can meet, or else the best, with the reasons.
std::optional<JobPlan> choose_plan(const JobSetting& setting, Report& report) {
  std::optional<JobPlan> best;
  Findings reasons;
  auto trial = setting.snapshot;
  for (const auto& offer : candidates(setting, report)) {
    auto plan = plan_job(setting, offer);
    trial.script->text = formatted("#!/bin/bash\n{}\n", directive_lines(plan.directives));
    auto findings = judge_directives(trial, {.site = setting.question.site});
    const bool fits = !contains(findings, Status::fail, &Finding::status);
    if (!best || fits) std::tie(best, reasons) = std::tie(plan, findings);
    if (fits) break;
  }
  for (auto& finding : filtered(
           reasons, [](const Finding& one) { return one.status == Status::fail || one.code == "directive-misread"; })) {
    // The user wrote options, not lines.
    if (finding.summary.starts_with("line "))
      finding.summary = formatted("the job {}", after(finding.summary.substr(5), " "));
    std::erase_if(finding.evidence, [](const auto& line) { return line.starts_with("#SBATCH"); });
    for (auto& fix : finding.fixes)
      fix.text = fix.text.contains("#SBATCH ") ? formatted("Use {}", after(fix.text, "#SBATCH ")) : fix.text;
    report.findings.push_back(std::move(finding));
  }
  return best;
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

// What holds for the GPU that was chosen, and not for the others.
Report judge_choice(const Snapshot& draft, Question question, const JobPlan& plan) {
  question.is_choosing = plan.offer.has_value();
  if (plan.offer && cluster_of(draft) != nullptr) {
    question.partitions = {plan.offer->partition};
    question.gpus = {plan.offer->type.empty() && plan.offer->models.size() == 1 ? plan.offer->models.front().text()
                                                                                : plan.offer->type};
    std::erase(question.gpus, "");
  }
  auto report = judge(draft, question);
  std::erase_if(report.findings, [](const Finding& finding) {
    return finding.code == "some-gpus-only" || finding.code == "no-gpu-requested" || finding.code == "gpu-not-named";
  });
  return report;
}

Findings judge_command(const Strings& command, const JobPlan& plan) {
  Findings findings;
  if (plan.nodes > 1 && plan.kind == "single" && keeps_to_one_node(command)) {
    findings.push_back(
        {.code = "gpus-unused",
         .status = Status::warn,
         .subject = "the command",
         .summary = formatted("the command starts on one of the {} nodes, and does not reach the others by itself",
                              plan.nodes),
         .fixes = {advice(
             "Use --nodes 1. Scripts for Accelerate and DeepSpeed also run across nodes with: -- torchrun SCRIPT")}});
  }
  const auto word = std::ranges::find_if(
      command, [](const std::string& one) { return one.contains("$SLURM_") || one.contains("${SLURM_"); });
  if (word != command.end() && word != command.begin() && !has_letter(*(word - 1), 'c')) {
    findings.push_back(
        {.code = "directive-variable",
         .status = Status::warn,
         .subject = "the command",
         .summary = formatted("the command gets {} as it stands, since no shell expands it", shell_word(*word)),
         .fixes = {advice("End with: -- bash -c " + shell_word(join(command, " ")))}});
  }
  return findings;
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
  auto survey = judge(draft, question);
  Report report{.targets = survey.targets};
  const auto plan = choose_plan(setting, report);
  if (!plan || contains(survey.findings, "partition-unknown", &Finding::code) ||
      contains(survey.findings, "gpu-type-unknown", &Finding::code)) {
    if (auto* cpu_only = find_by(survey.findings, "cpu-only-build", &Finding::code))
      cpu_only->fixes.push_back(advice("For a CPU job, add --gpus 0."));
    // Warnings too are failures where no GPU type is left.
    if (survey.status() != Status::fail) survey.findings.at(0).status = Status::fail;
    return deliver(options, survey, "");
  }
  const auto script = render(options, setting, *plan);
  if (!script) return refuse(script.error());
  if (!is_handout) {
    append(report.findings, judge_command(options.operands, *plan));
    if (report.status() != Status::fail) append(report.findings, judge_choice(draft, question, *plan).findings);
    return deliver(options, report, *script);
  }
  request.script_text = *script;
  request.draft.reset();
  return deliver(options,
                 judge(observe_script(options, request, &draft), {.site = question.site, .driver = question.driver}),
                 *script);
}

}  // namespace gpuready
