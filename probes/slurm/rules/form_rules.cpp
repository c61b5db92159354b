// Scripts and directives that sbatch rejects, misreads or never sees.
#include "base/lists.hpp"
#include "base/spelling.hpp"
#include "probes/slurm/rules/rules.hpp"
#include "script/sbatch_options.hpp"

namespace gpuready {
namespace {

void judge_encoding(const SbatchScript& script, Findings& findings) {
  const auto& bytes = script.facts.text.value();
  const auto path = shell_word(script.facts.path);
  const auto add = [&](const char* summary, const std::string& fix) {
    findings.push_back(script.at(0, "script-encoding", Status::fail,
                                 formatted("the script {}, so sbatch rejects it", summary), {command(fix)}));
  };
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
    return add("is saved as UTF-16", formatted("iconv -f UTF-16 -t UTF-8 -o {0} {0}", path));
  if (bytes.starts_with("\xef\xbb\xbf"))
    add("starts with a byte-order mark (BOM)", R"(sed -i '1s/^\xef\xbb\xbf//' )" + path);
  if (bytes.contains("\r\n")) add("has Windows line endings (CRLF)", R"(sed -i 's/\r$//' )" + path);
  if (bytes.contains('\r') && !bytes.contains('\n'))
    add("has old Mac line endings (CR)", R"(sed -i 's/\r/\n/g' )" + path);
  if (bytes.contains('\0')) add("holds NUL bytes", R"(sed -i 's/\x00//g' )" + path);
  if (!script.text.starts_with("#!"))
    findings.push_back(script.at(0, "script-interpreter", Status::fail,
                                 "line 1 does not start with #!, so sbatch rejects the script",
                                 {rewritten(1, "#!/bin/bash")}));
}

std::optional<Finding> judge_slip(const SbatchScript& script, const DirectiveSlip& slip) {
  auto line = script.line(slip.line);
  const auto told = [&](Code code, const std::string& summary, const std::string& better) {
    return script.at(slip.line, code, Status::fail, summary, {rewritten(slip.line, better)});
  };
  const std::string name(before(slip.word, "="));
  const auto with = [&](const std::string& word) {
    return line.replace(std::min(line.find(name), line.size()), name.size(), word);
  };
  const auto names =
      mapped(sbatch_options(), [](const SbatchOption& option) { return formatted("--{}", option.name); });
  switch (slip.kind) {
    case Slip::typographic:
      return told("typographic-character", "has a typographic dash, quote or space, as pasted from a document",
                  as_typed(line));
    case Slip::open_quote:
      return told("directive-rejected", "opens a quote that it does not close",
                  line + (line.contains('"') ? "\"" : "'"));
    case Slip::swallowed:
      return told("directive-swallowed",
                  formatted("gives {} no value, so sbatch takes {} as its value", name, slip.others[0]),
                  formatted("#SBATCH {} VALUE", name));
    case Slip::no_value:
      return told("directive-rejected", formatted("gives {} no value", name), formatted("#SBATCH {} VALUE", name));
    case Slip::one_dash:
      return told(
          "directive-misread",
          formatted("has one dash in {}, which sbatch reads as {} {}", name, name.substr(0, 2), slip.word.substr(2)),
          with("-" + name));
    case Slip::ambiguous_option:
      return told("directive-rejected", formatted("has {}, which may mean {}", name, listed(slip.others)),
                  with(nearest(name, slip.others).value_or(slip.others[0])));
    case Slip::unknown_option:
      // Plugins add options of their own, such as --container-image.
      if (const auto meant = nearest(name, names);
          meant && meant->size() + 2 >= name.size() && name.size() + 2 >= meant->size() && name.size() > 5)
        return told("directive-rejected", formatted("has {}, which is no option of sbatch", name), with(*meant));
      return script.at(slip.line, "script-unfollowed", Status::not_checked,
                       formatted("has {}, which sbatch knows only if a plugin adds it", name),
                       {command("sbatch --test-only " + shell_word(script.facts.path))});
    default:
      const auto place = std::min(line.rfind(slip.word), line.size());
      const bool is_spaced = line.contains(" =") || line.contains("= ");
      return told("directive-rejected", formatted("has the stray word {}, which sbatch rejects", shell_word(slip.word)),
                  is_spaced          ? formatted("{}={}", trim(before(line, "=")), trim(after(line, "=")))
                  : slip.word == ":" ? "#SBATCH hetjob"
                                     : line.insert(place, trim(line.substr(0, place)) == "#SBATCH" ? "--" : "# "));
  }
}

bool shapes_the_job(std::string_view option) {
  return option.starts_with("gpus") || option.starts_with("mem") || option.starts_with("ntasks") ||
         contains(std::array{"gres", "partition", "time", "nodes", "cpus-per-task", "account", "constraint", "qos"},
                  option);
}

// A line that looks like a directive, and is none.
std::optional<Finding> judge_lost(const SbatchScript& script, int number, bool is_comment) {
  const auto raw = script.lines[number - 1];
  const auto line = trim(raw);
  const auto body = line.substr(std::min(line.find_first_not_of("#! \t"), line.size()));
  const auto marker = body.substr(0, body.find_first_of(" \t-"));
  const auto prefix = line.substr(0, line.size() - body.size());
  auto letters = lower(marker);
  std::ranges::sort(letters);
  const bool is_marker =
      letters == "abchst" ||
      contains(std::array{"sbach", "sbath", "sbatc", "batch", "sbtch", "sbatch:", "sbatchh"}, lower(marker));
  if (!is_marker || prefix.starts_with("##") || std::ranges::count(prefix, '#') > 1 ||
      (!is_comment && marker != "SBATCH"))
    return std::nullopt;
  const auto better = "#SBATCH " + std::string(trim(body.substr(marker.size())));
  const auto meant = read_header(better);
  const auto first = script.header.first_command_line;
  const bool is_late = first != 0 && number > first;
  const bool is_exact = raw.starts_with("#SBATCH");
  if ((is_exact && !is_late) || meant.parts[0].all.empty() || (!is_exact && !meant.slips.empty())) return std::nullopt;
  const auto& option = meant.parts[0].all[0].option;
  // With a space or a "!", it may have been switched off on purpose.
  const bool may_be_off = prefix.size() > 1;
  const auto& job = script.header.parts[0];
  if (may_be_off && (job[option] != nullptr || is_late || (gpu_request(meant.parts[0]) && gpu_request(job))))
    return std::nullopt;
  if (is_late) {
    return script.at(number, "directive-lost", Status::fail,
                     formatted("is ignored: sbatch stops reading at the command on line {}", first),
                     {advice(formatted("Move it above line {}: {}", first, better))});
  }
  return script.at(number, "directive-lost", may_be_off && !shapes_the_job(option) ? Status::warn : Status::fail,
                   "is ignored: a directive must start with exactly #SBATCH",
                   {rewritten(number, better), advice("If it is meant to be off, start it with ##SBATCH.")});
}

void judge_lost_directives(const SbatchScript& script, Findings& findings) {
  const auto first = script.header.first_command_line;
  const bool is_shell = is_bourne_shell(interpreter_of(script.text));
  const auto comments = filtered(script.shell.comments, &ShellComment::is_alone);
  for (int number = 1; number <= std::ssize(script.lines) && findings.size() < 100; ++number) {
    const bool is_comment = is_shell ? std::ranges::binary_search(comments, number, {}, &ShellComment::line)
                                     : script.lines[number - 1].starts_with('#');
    if (!is_comment && number != first) continue;
    if (auto finding = judge_lost(script, number, is_comment)) findings.push_back(std::move(*finding));
  }
  if (script.line(first - 1).starts_with("#SBATCH") && script.line(first).starts_with('-')) {
    findings.push_back(script.at(first, "directive-lost", Status::fail,
                                 "is ignored: a directive cannot be continued on the next line",
                                 {rewritten(first, "#SBATCH " + script.line(first))}));
  }
}

bool is_placeholder(std::string_view value) {
  const auto text = lower(value);
  const auto opening = text.find('<');
  return (opening != std::string::npos && text.find('>', opening) != std::string::npos) || text.contains("goes_here") ||
         text.contains("{{") || text.starts_with("your_") || text.starts_with("your-") || text.starts_with("[your") ||
         text.contains("changeme") || value.contains("FIXME") || value.contains("XXXX") ||
         (value.contains('[') && before(after(value, "["), "]").size() > 3 &&
          before(after(value, "["), "]").find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == std::string_view::npos);
}

std::optional<Finding> judge_value(const SbatchScript& script, const Directives& job, const Directive& directive) {
  const auto& [option, value, line, unescaped] = directive;
  const auto told = [&](Code code, Status status, const std::string& summary, const std::string& better) {
    return script.at(directive.line, code, status, summary, {script.with_value(directive, better)});
  };
  if (option == "wrap" || option == "comment") return std::nullopt;
  if (is_placeholder(unescaped))
    return told("placeholder-left", Status::fail, formatted("still has the placeholder {}", value), "VALUE");
  const bool is_path = contains(std::array{"output", "error", "input", "chdir"}, option);
  if (unescaped.contains('$') || unescaped.contains('`') || (is_path && unescaped.starts_with('~'))) {
    auto finding =
        script.at(line, "directive-variable", Status::fail, formatted("has {}, which sbatch does not expand", value),
                  {advice(formatted("Write the value out, or give it when you submit: sbatch --{}=...", option))});
    const auto home = script.context.variables()["HOME"];
    if (value.starts_with("~/") || value.starts_with("$HOME/"))
      finding.fixes.insert(finding.fixes.begin(),
                           script.with_value(directive, formatted("{}/{}", home, after(value, "/"))));
    if (is_path) finding.evidence.emplace_back("In a log's name, %u is the user, %j the job and %x its name.");
    return finding;
  }
  const auto rejected = formatted("has --{}={}, which sbatch cannot read", option, value);
  if (option == "time" && !parse_seconds(value))
    return told("directive-rejected", Status::fail, rejected, meant_time(value).value_or("01:00:00"));
  if (option == "time" && contains(std::array{"12:00", "24:00", "36:00", "48:00", "72:00", "96:00"}, value))
    return told("directive-misread", Status::warn, formatted("asks for {} minutes, not hours", before(value, ":")),
                value + ":00");
  const bool is_memory = contains(std::array{"mem", "mem-per-cpu", "mem-per-gpu"}, option);
  if (is_memory && !parse_megabytes(value))
    return told("directive-rejected", Status::fail, rejected, meant_memory(value).value_or("16G"));
  if (const auto megabytes = parse_number(value).value_or(0); is_memory && megabytes > 0 && megabytes < 100)
    return told("directive-misread", Status::warn, formatted("asks for {} MB of memory", value), value + "G");
  if (is_memory && option != "mem" && job["mem"] != nullptr)
    return script.at(line, "directive-rejected", Status::fail,
                     formatted("has --{} beside --mem, which sbatch rejects", option),
                     {advice("Keep one of the two.")});
  if (contains(std::array{"nodes", "ntasks", "cpus-per-task", "ntasks-per-node"}, option) && !value.starts_with('0') &&
      !is_digit((value + " ")[0]))
    return told("directive-rejected", Status::fail, rejected, value.starts_with('=') ? value.substr(1) : "1");
  if (option == "gpus-per-task" && job["ntasks"] == nullptr && job["ntasks-per-node"] == nullptr &&
      job["gpus"] == nullptr && job["nodes"] == nullptr)
    return script.at(line, "directive-rejected", Status::fail, "has --gpus-per-task with no number of tasks",
                     {script.adding("ntasks", "1")});
  if (option == "gpus-per-node" && job.value("gres").contains("gpu") &&
      !job.value("gres").ends_with(words(value, ":").empty() ? "" : words(value, ":").back()))
    return script.at(line, "directive-overridden", Status::warn, "asks for other GPUs than --gres does, which wins",
                     {advice("Keep one of the two.")});
  if (const auto* last = job[option]; last->value != value && shapes_the_job(option)) {
    const auto winner = last->line > 0 ? formatted("line {}", last->line) : "an option or an SBATCH_ variable";
    return script.at(line, "directive-overridden", Status::warn,
                     formatted("is overridden by {}: --{}={}", winner, option, last->value),
                     {advice("Keep one of the two.")});
  }
  return std::nullopt;
}

std::optional<Finding> judge_folder(const SbatchScript& script, const Directive& directive) {
  const auto& cluster = script.context.seen.cluster;
  const auto release = cluster && *cluster ? (*cluster)->release : std::nullopt;
  const bool is_log = directive.option == "output" || directive.option == "error";
  if (is_log && directive.value.contains("%x") && script.jobs[0].value("job-name").contains('/') &&
      release < Version(23))
    return script.at(directive.line, "log-folder-missing", Status::fail,
                     "puts the job's name, which has a /, into the log's path",
                     {script.with_value(directive, "slurm-%j.out")});
  for (const auto& folder : script.facts.missing_folders) {
    if (directive.option == "chdir" && folder == directive.value)
      return script.at(directive.line, "log-folder-missing", release ? Status::fail : Status::warn,
                       "names a folder that does not exist, so the job would run in /tmp",
                       {command("mkdir -p " + shell_word(folder))});
    if (!is_log || !directive.value.starts_with(folder + "/") || release >= Version(23) || folder.contains("%u"))
      continue;
    auto finding = script.at(directive.line, "log-folder-missing", release ? Status::fail : Status::warn,
                             formatted("writes a log into {}, which does not exist", shell_word(folder)),
                             {folder.contains('%') ? script.with_value(directive, "slurm-%j.out")
                                                   : command("mkdir -p " + shell_word(folder))});
    finding.evidence.emplace_back("Before Slurm 23.02 the job fails as it starts, and leaves no log.");
    finding.cause = folder;
    return finding;
  }
  return std::nullopt;
}

}  // namespace

void judge_script_form(const SbatchScript& script, Findings& findings) {
  judge_encoding(script, findings);
  for (const auto& slip : std::span(script.header.slips).first(std::min<std::size_t>(script.header.slips.size(), 50))) {
    if (auto finding = judge_slip(script, slip)) findings.push_back(std::move(*finding));
  }
  judge_lost_directives(script, findings);
}

void judge_script_values(const SbatchScript& script, Findings& findings) {
  for (const auto& job : script.jobs) {
    for (const auto& directive : std::span(job.all).first(std::min<std::size_t>(job.all.size(), 1000))) {
      auto finding = directive.line == 0 ? std::nullopt : judge_value(script, job, directive);
      if (!finding) finding = judge_folder(script, directive);
      if (finding) findings.push_back(std::move(*finding));
    }
  }
}

}  // namespace gpuready
