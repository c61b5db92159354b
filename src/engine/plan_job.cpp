#include "engine/plan_job.hpp"

#include "base/embedded.hpp"
#include "base/files.hpp"
#include "base/paths.hpp"
#include "probes/slurm/model/job_script.hpp"
#include "probes/slurm/rules/job_rules.hpp"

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
std::string own_name(const JobSetting& setting) {
  const bool is_loaded = lower(module_lines(setting.options, setting.question.site)).contains("load gpuready");
  return is_loaded ? "gpuready" : Files().real_path("/proc/self/exe");
}

std::expected<std::string, std::string> render(const JobSetting& setting, const JobPlan& plan) {
  const auto pattern = read_template(plan.kind, setting.question.site);
  if (!pattern) return pattern;
  auto slots = slots_for(setting, plan, *pattern, own_name(setting));
  for (const auto& assignment : setting.options.settings) {
    const std::string name(before(assignment, "="));
    if (!assignment.contains('=') || !pattern->contains("<" + name + ">"))
      return std::unexpected(formatted("--set takes NAME=VALUE, and the template has no slot <{}>", name));
    slots.text[name] = after(assignment, "=");
  }
  return fill_template(*pattern, slots);
}

// A template of the user's own or the site's, which is judged as any script is.
bool is_handout(const JobOptions& options) { return !options.pattern.empty() && !is_built_in(options.pattern); }

// Empty if nothing is wrong.
std::string fault_in_call(const Question& question, const JobOptions& options, const Strings& command) {
  const auto names =
      join(question.gpus, "") + join(question.partitions, "") + question.site.account + question.site.partition;
  if (names.find_first_of("\r\n") != std::string::npos)
    return "a GPU type, partition or account holds a newline, which no directive can";
  if (command.empty() && !is_handout(options))
    return "say what the job is to run, as in: gpuready job -- python train.py";
  if (command.size() == 1 && command[0].contains(' ') && !Files().exists(command[0]))
    return formatted("{} is one word; leave out the quotes, or put bash -c before it", shell_word(command[0]));
  return "";
}

// A script with the modules, the environment and the command, and no request yet.
void aim_at_draft(const JobOptions& options, const Strings& command, Order& order) {
  const auto paths =
      filtered(options.directives.all, [](const Directive& one) { return is_among(one.option, "output error chdir"); });
  auto whole = options.image.empty() ? Strings{} : Strings{"apptainer", "exec", options.image};
  append(whole, command);
  order.question.is_choosing = true;
  order.request.script = "the script";
  order.request.script_text =
      formatted("#!/bin/bash\n{}\n{}", directive_lines({paths}), module_lines(options, order.question.site));
  order.request.draft = {options.environment, command_line(whole)};
}

Report judge_handout(Order order, const Case& draft, const std::string& script) {
  order.question = {.site = draft.question.site, .driver = draft.question.driver};
  order.request.script_text = script;
  order.request.draft.reset();
  order.earlier = &draft;
  return judge(observe(order));
}

}  // namespace

std::expected<PlannedJob, std::string> write_job(Order order, const JobOptions& options, const Strings& command) {
  const auto size = job_size(options.directives);
  if (!size) return std::unexpected(size.error());
  if (!size->type.empty()) order.question.gpus = {size->type};
  if (auto fault = fault_in_call(order.question, options, command); !fault.empty())
    return std::unexpected(std::move(fault));

  aim_at_draft(options, command, order);
  const auto draft = observe(order);
  if (draft.script->prefix.empty() && !options.environment.empty() && cluster_of(draft) != nullptr &&
      !draft.script->is_uncertain)
    return std::unexpected(formatted("{} is no environment", shell_word(options.environment)));

  const JobSetting setting{options, command, draft, draft.question, *size};
  auto [plan, report] = choose_job(setting);
  if (!plan) return PlannedJob{report};
  const auto script = render(setting, *plan);
  if (!script) return std::unexpected(script.error());
  report = is_handout(options) ? judge_handout(order, draft, *script) : judge_job(setting, *plan, report);
  return PlannedJob{report, report.status() == Status::fail ? "" : *script};
}

}  // namespace gpuready
