#include "rules/script_rules.hpp"

#include "base/lists.hpp"
#include "model/offers.hpp"

namespace gpuready {

ScriptCase::ScriptCase(const Case& whole)
    : context(whole),
      facts(whole.snapshot.script.value()),
      text(as_unix_text(facts.text)),
      lines(split(text, '\n')),
      header(read_header(text)),
      shell(is_bourne_shell(interpreter_of(text)) ? parse_shell(text) : ShellScript{}),
      jobs(jobs_asked_about(whole.snapshot, whole.question)),
      asks_for_gpus(std::ranges::any_of(jobs, [](const Directives& job) { return gpu_request(job).has_value(); })) {}

std::string ScriptCase::line(int number) const {
  return number < 1 || number > std::ssize(lines) ? "" : std::string(trim(lines[number - 1].substr(0, 300)));
}

Finding ScriptCase::at(int number, std::string code, Status status, const std::string& summary, Fixes fixes) const {
  Finding finding{
      .code = std::move(code), .status = status, .subject = facts.path, .summary = summary, .fixes = std::move(fixes)};
  if (number == 0) return finding;
  finding.subject += formatted(":{}", number);
  finding.summary = formatted("line {} {}", number, summary);
  // Other lines may hold secrets.
  if (line(number).starts_with('#')) finding.evidence = {line(number)};
  return finding;
}

Fix ScriptCase::with_value(const Directive& directive, const std::string& value) const {
  const auto whole = directive_line(directive.option, value);
  if (directive.line == 0) return advice(formatted("Use {}", after(whole, " ")));
  auto own = line(directive.line);
  const auto place = directive.value.empty() ? std::string::npos : before(own.substr(1), " #").rfind(directive.value);
  const bool is_alone = std::ranges::any_of(
      jobs, [&](const Directives& job) { return std::ranges::count(job.all, directive.line, &Directive::line) == 1; });
  return rewritten(directive.line, is_alone || place == std::string::npos
                                       ? whole
                                       : own.replace(place + 1, directive.value.size(), value));
}

void judge_script(const Case& context, Report& report) {
  if (!context.snapshot.script) return;
  if (const auto& facts = *context.snapshot.script; !facts.unreadable.empty()) {
    return report.add(unreadable_input(facts.path, facts.unreadable, "Name a job script that you can read."));
  }
  const ScriptCase script(context);
  Findings findings;
  if (!context.question.is_choosing) {
    for (const auto rule : {judge_script_form, judge_script_values, judge_script_request, judge_script_ranks})
      rule(script, findings);
  }
  judge_script_body(script, findings);
  // The first cause on a line explains what else is wrong with it.
  Strings told;
  std::erase_if(findings, [&](const Finding& finding) {
    if (finding.subject == script.facts.path) return false;
    if (told.size() >= 100 || contains(told, finding.subject)) return true;
    if (finding.status == Status::fail || told.size() >= 50) told.push_back(finding.subject);
    return false;
  });
  report.findings.insert(report.findings.begin(), findings.begin(), findings.end());
}

Findings judge_directives(const Snapshot& snapshot, const Question& question) {
  const Targets targets;
  const std::vector<Device> devices;
  const Case context{snapshot, question, targets, devices};
  const ScriptCase script(context);
  Findings findings;
  for (const auto rule : {judge_script_values, judge_script_request}) rule(script, findings);
  return findings;
}

}  // namespace gpuready
