// The commands of a job script.
#include <ranges>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "judge/script_rules.hpp"

namespace gpuready {
namespace {

// What was seen on following it.
void judge_steps(const ScriptCase& script, Findings& findings) {
  const bool is_on_cluster = cluster_of(script.context.seen) != nullptr;
  for (const auto& [fault, line, what, evidence, fix, may_survive] : script.facts.problems) {
    constexpr std::array<Code, 6> codes{"script-unfollowed",   "module-fails",       "conda-not-set-up",
                                        "script-file-missing", "script-interpreter", "script-syntax"};
    constexpr std::array fixes{"Put `gpuready` in the script after that line, to check it as the job starts.",
                               "Find its name with `module spider` or `module avail`. Case matters.",
                               "",
                               "Correct the name, or make it first.",
                               "",
                               "Look there and above for a quote, bracket, `then`, `fi` or `done` that is missing."};
    // A placeholder or a pasted quote is the cause of that.
    if (fault == StepFault::syntax &&
        (has_code(findings, "placeholder-left") || has_code(findings, "typographic-character")))
      continue;
    // Away from the cluster, its files are not expected.
    const bool is_open = fault == StepFault::unfollowed || (fault == StepFault::missing && !is_on_cluster);
    const auto index = is_open ? 0 : static_cast<std::size_t>(fault);
    auto& finding = findings.emplace_back(script.at(line, codes.at(index),
                                                    is_open       ? Status::not_checked
                                                    : may_survive ? Status::warn
                                                                  : Status::fail,
                                                    what, {advice(fix.empty() ? fixes.at(index) : fix)}));
    if (is_open) finding.cause = what;
    if (!evidence.empty()) finding.evidence.push_back(evidence);
  }
}

std::optional<Finding> judge_module_use(const ScriptCase& script, const ShellCommand& command) {
  const auto words = unwrapped(command.words);
  const bool loads =
      words.size() > 1 && words[0].text == "module" && (words[1].text == "load" || words[1].text == "add");
  const auto told = [&](const std::string& summary, Fix fix) {
    return script.at(command.line, "module-fails", Status::fail, summary, {std::move(fix)});
  };
  if (loads && command.name() == "srun")
    return told("gives `module` to srun, but it is no program", advice("Load the module on a line of its own."));
  if (loads && command.ending == "|")
    return told("loads a module in a pipeline, where that has no effect",
                advice("Load the module on a line of its own."));
  if (!script.facts.is_dash ||
      (command.name() != "source" && (!loads || contains(script.shell.commands, ".", &ShellCommand::name))))
    return std::nullopt;
  auto finding = script.at(command.line, "script-interpreter", Status::fail,
                           formatted("uses `{}`, which this system's sh does not have", command.name()),
                           {rewritten(1, "#!/bin/bash")});
  finding.cause = "sh";
  return finding;
}

std::optional<Finding> judge_container_option(const ScriptCase& script, const ShellCommand& command) {
  const auto words = unwrapped(command.words);
  if (words.size() < 3 || !script.asks_for_gpus ||
      !contains(std::array{"apptainer", "singularity"}, name_of(words[0].text)))
    return std::nullopt;
  const auto verb = std::ranges::find_if(
      words, [](const ShellWord& word) { return word.text == "exec" || word.text == "run" || word.text == "shell"; });
  const auto& offers = script.context.destination.offers;
  const auto& vendor =
      offers.empty() || offers[0].models.empty() ? usual_vendor() : vendor_named(offers[0].models[0].vendor);
  const auto is_given = [&](std::string_view sign) { return script.shell.code.contains(sign); };
  // The flag may come from a variable.
  const bool has_variable = std::any_of(verb, words.end(), [](const ShellWord& word) {
    return word.raw.starts_with('$') || word.raw.ends_with("[@]}\"");
  });
  const auto has_flag_of = [&](const Vendor& one) {
    const auto option = one.container_option;
    const auto is_it = [&](const ShellWord& word) { return word.text.starts_with(option); };
    return !option.empty() && (std::ranges::any_of(words, is_it) || (has_variable && is_given(option)));
  };
  const auto flag = vendor.container_option;
  if (verb == words.end() || flag.empty() || std::ranges::any_of(vendors(), has_flag_of) || is_given("APPTAINER_NV") ||
      is_given("SINGULARITY_NV"))
    return std::nullopt;
  return script.at(command.line, "container-without-gpu", Status::warn,
                   formatted("starts a container without {}, so it has no GPU driver", flag),
                   {advice(formatted("Put {} right after `{} {}`.", flag, name_of(words[0].text), verb->text))});
}

bool does_work(const ShellCommand& command) {
  return command.function.empty() && is_work(command.words) && !command.name().starts_with('-');
}

bool takes_time(const ShellCommand& command) {
  const auto inner = unwrapped(command.words);
  const auto is_started = [](const ShellWord& word) {
    const auto program = words(after(word.text, "=$("));
    return !program.empty() && !is_housekeeping(program.front());
  };
  return inner.empty() ? std::ranges::any_of(command.assignments, is_started)
                       : is_among(inner.front().text, "wait sleep tail read eval source . jobs");
}

bool waits_later(const ShellCommand& command) {
  if (command.name() == "trap") return command.words.size() > 1 && command.words[1].text.contains("wait");
  return command.name() == "wait" && !command.function.empty();
}

std::optional<Finding> judge_ending(const ScriptCase& script) {
  const auto& commands = script.shell.commands;
  const auto work = std::ranges::find_if(commands.rbegin(), commands.rend(), does_work);
  const auto last = std::ranges::find(commands.rbegin(), commands.rend(), "", &ShellCommand::function);
  const auto stops_on_failure = [](const ShellCommand& command) {
    return command.name() == "set" && std::ranges::any_of(command.words, [](const ShellWord& word) {
             return word.text == "errexit" || (word.text.starts_with('-') && word.text.contains('e'));
           });
  };
  if (work == commands.rend()) return std::nullopt;
  const bool is_awaited =
      std::any_of(commands.rbegin(), work, takes_time) || std::ranges::any_of(commands, waits_later);
  if (work->ending == "&" && !is_awaited)
    return script.at(work->line, "failure-hidden", Status::fail,
                     "starts the work in the background, and the job ends at once",
                     {advice("Take away the &, or add a last line: wait")});
  if (work->ending == "&&" || work->ending == "||" || work->is_conditional) return std::nullopt;
  const bool is_piped =
      work->ending == "|" && !script.shell.code.contains("pipefail") && !script.shell.code.contains("PIPESTATUS");
  const bool is_passed_on =
      std::ranges::any_of(commands, stops_on_failure) ||
      contains(words(before(script.text, "\n")), true, [](auto word) { return has_letter(word, 'e'); }) ||
      script.shell.code.contains("$?") || script.shell.code.contains("PIPESTATUS");
  if (!is_piped && (last->line == work->line || is_passed_on || work->ending == "&" ||
                    (last->name() == "exit" && last->words.size() == 1 && last + 1 == work)))
    return std::nullopt;
  const auto name = name_of(unwrapped(work->words).front().text);
  auto finding =
      script.at(last->line, "failure-hidden", Status::warn,
                formatted("hides a failure of {} on line {}", name.contains('$') ? "the command" : name, work->line),
                {advice(formatted("{} below the directives: set -e{}",
                                  is_piped && script.facts.is_dash ? "Make line 1 #!/bin/bash, and add" : "Add",
                                  is_piped ? "o pipefail" : ""))});
  finding.evidence = {"A job ends with the status of its last command, so it would be shown as COMPLETED."};
  return finding;
}

}  // namespace

void judge_script_body(const ScriptCase& script, Findings& findings) {
  if (script.context.question.purpose == Purpose::job) return judge_steps(script, findings);
  // What else would be said of the lines that it cuts off is beside the point.
  if (auto finding = judge_line_ends(script)) return findings.push_back(std::move(*finding));
  const auto add = [&](std::optional<Finding> finding) {
    if (finding) findings.push_back(std::move(*finding));
  };
  for (const auto& command : script.shell.commands) {
    for (const auto rule : {judge_pasting, judge_module_use, judge_container_option})
      add(findings.size() < 200 ? rule(script, command) : std::nullopt);
  }
  if (const auto line = script.shell.unclosed_line;
      line != 0 && !contains(script.facts.problems, StepFault::syntax, &StepProblem::fault))
    add(script.at(line, "script-unfollowed", Status::not_checked,
                  "opens a quote or bracket that does not seem to close",
                  {command("bash -n " + shell_word(script.facts.path))}));
  judge_steps(script, findings);
  add(judge_ending(script));
}

}  // namespace gpuready
