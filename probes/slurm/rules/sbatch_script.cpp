#include "probes/slurm/rules/rules.hpp"

namespace gpuready {

SbatchScript::SbatchScript(const ScriptCase& script)
    : ScriptCase(script), header(read_header(text)), jobs(effective_header(text, context.variables()).parts) {
  if (!context.question.partitions.empty()) jobs.front().set("partition", join(context.question.partitions, ","));
}

Fix SbatchScript::with_value(const Directive& directive, const std::string& value) const {
  const auto whole = directive_line(directive.option, value);
  if (directive.line == 0 || context.question.purpose == Purpose::job)
    return advice(formatted("Use {}", after(whole, " ")));
  auto own = line(directive.line);
  const auto place = directive.value.empty() ? std::string::npos : before(own.substr(1), " #").rfind(directive.value);
  const bool is_alone = std::ranges::any_of(
      jobs, [&](const Directives& job) { return std::ranges::count(job.all, directive.line, &Directive::line) == 1; });
  return rewritten(directive.line, is_alone || place == std::string::npos
                                       ? whole
                                       : own.replace(place + 1, directive.value.size(), value));
}

Fix SbatchScript::adding(std::string_view option, std::string_view value) const {
  const auto whole = directive_line(option, value);
  return advice(context.question.purpose == Purpose::job ? formatted("Use {}", after(whole, " ")) : "Add: " + whole);
}

Findings judge_directives(const Case& seen) {
  const Destination destination;
  const std::vector<Device> devices;
  const Context context{seen, destination, devices};
  const ScriptText text(seen.script.value());
  const SbatchScript script({context, text});
  Findings findings;
  for (const auto rule : {judge_script_values, judge_script_request}) rule(script, findings);
  return findings;
}

}  // namespace gpuready
