#include "judge/script_rules.hpp"

#include "base/lists.hpp"
#include "script/typing.hpp"

namespace gpuready {

ScriptText::ScriptText(const ScriptFacts& facts)
    : text(as_unix_text(facts.text.value())),
      lines(split(text, '\n')),
      shell(is_bourne_shell(interpreter_of(text)) ? parse_shell(text) : ShellScript{}) {}

ScriptCase::ScriptCase(const Context& whole, const ScriptText& read)
    : context(whole),
      facts(whole.seen.script.value()),
      text(read.text),
      lines(read.lines),
      shell(read.shell),
      requests(requests_asked_about(whole.seen, whole.question)),
      asks_for_gpus(std::ranges::any_of(requests, [](const JobRequest& one) { return one.gpus > 0; })) {}

std::string ScriptCase::line(int number) const {
  return number < 1 || number > std::ssize(lines) ? "" : std::string(trim(lines[number - 1].substr(0, 300)));
}

Finding ScriptCase::at(int number, Code code, Status status, const std::string& summary, Fixes fixes) const {
  Finding finding{.code = code, .status = status, .subject = facts.path, .summary = summary, .fixes = std::move(fixes)};
  if (number == 0) return finding;
  finding.subject += formatted(":{}", number);
  if (context.question.purpose == Purpose::job) {
    finding.summary = "the job " + summary;
    return finding;
  }
  finding.where.line = number;
  // Other lines may hold secrets.
  if (line(number).starts_with('#')) finding.evidence = {line(number)};
  return finding;
}

void judge_script(const Context& context, Findings& findings) {
  if (!context.seen.script) return;
  if (const auto& facts = *context.seen.script; !facts.unreadable.empty()) {
    return add_if_any(findings, unreadable_input(facts.path, facts.unreadable, "Name a job script that you can read."));
  }
  // A saved report has no text.
  if (!context.seen.script->text) return;
  const ScriptText text(*context.seen.script);
  const ScriptCase script(context, text);
  if (context.question.purpose != Purpose::job) {
    if (const auto rules = context.scheduler().script_rules) rules(script, findings);
    judge_script_ranks(script, findings);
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
}

}  // namespace gpuready
