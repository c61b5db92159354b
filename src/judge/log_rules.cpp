// From the messages in a log to the one that the rest follow from.
#include "base/lists.hpp"
#include "judge/rules.hpp"

namespace gpuready {
namespace {

// A chained traceback ends in a vaguer error than the one that began it, or begins with one.
constexpr std::uint64_t chain_lines = 60;

bool only_warns(const LogMatch& match) { return match.pattern->only_warns || !match.is_firm; }

std::string whereabouts(const LogMatch& match) {
  if (match.lines == 1) return formatted("Line {}", match.line);
  return formatted("Line {}, and {} more{}", match.line, match.lines - 1,
                   match.ranks.size() > 1 ? formatted(" from {} ranks", match.ranks.size()) : "");
}

Finding finding_for(const LogMatch& match, const JobLog& log, const std::string& name) {
  const auto& pattern = *match.pattern;
  Finding finding{
      .code = Code::stated(pattern.code),
      .status = pattern.kind == LogKind::noise ? Status::pass
                : only_warns(match)            ? Status::warn
                                               : Status::fail,
      .owner = pattern.is_nodes ? Owner::node : Owner::user,
      .subject = formatted("{}:{}", name, match.line),
      .summary = pattern.kind == LogKind::noise ? formatted("line {}: {}", match.line, pattern.says) : pattern.says,
      .evidence = {formatted("{}: {}", whereabouts(match), match.text)}};
  if (!pattern.misleads.empty()) finding.evidence.push_back(pattern.misleads);
  if (!pattern.command.empty()) finding.fixes.push_back(command(pattern.command));
  if (!pattern.advice.empty()) finding.fixes.push_back(advice(pattern.advice));
  if (pattern.is_nodes) {
    finding.fixes.push_back(
        advice(formatted("Submit again with --exclude={}, and send this log to the admins.",
                         log.node.empty() ? "NODE (`sacct -j JOB -o NodeList` names it)" : shell_word(log.node))));
  }
  return finding;
}

// One for each code, from its first line.
std::vector<LogMatch> merged(const std::vector<LogMatch>& matches) {
  std::vector<LogMatch> all;
  const auto* proof = find_by(matches, LogKind::proof, [](const LogMatch& match) { return match.pattern->kind; });
  for (const auto& match : matches) {
    // Helpers, and frameworks that only load data, say that they have no GPU while the job uses one.
    const bool is_disproved = proof != nullptr && match.pattern->kind == LogKind::vague &&
                              is_among(match.pattern->code, "no-gpu-requested no-visible-device framework-on-cpu") &&
                              !match.text.contains("Error:");
    if (&match == proof || is_disproved) continue;
    auto* same = find_by(all, true, [&](const LogMatch& other) {
      return other.pattern->code == match.pattern->code && other.pattern->kind == match.pattern->kind &&
             only_warns(other) == only_warns(match) && match.pattern->kind != LogKind::noise;
    });
    if (same == nullptr) {
      all.push_back(match);
    } else {
      same->lines += match.lines;
      same->ranks.insert(match.ranks.begin(), match.ranks.end());
    }
  }
  return all;
}

const LogMatch* root_of(const std::vector<LogMatch>& matches) {
  const auto first = [&](LogKind kind, bool may_be_the_end = true) {
    return find_by(matches, true, [&](const LogMatch& match) {
      return match.pattern->kind == kind && !only_warns(match) &&
             (may_be_the_end || match.pattern->code != "time-limit");
    });
  };
  const auto* cause = first(LogKind::cause, false);
  const auto* error = first(LogKind::traceback);
  const auto* vague = first(LogKind::vague);
  // Running on the CPU or losing a rank explains a time limit. It does not explain an error in the program.
  if (cause != nullptr && (error == nullptr || cause->line < error->line + chain_lines)) return cause;
  if (error != nullptr && (vague == nullptr || error->line < vague->line ||
                           vague->pattern->code == "framework-on-cpu" || vague->pattern->code == "ranks-lost-contact"))
    return error;
  return vague != nullptr ? vague : first(LogKind::cause) != nullptr ? first(LogKind::cause) : first(LogKind::echo);
}

void add_own_failures(const JobLog& log, const std::string& name, Report& report) {
  for (const auto& [line, text] : log.own_failures) {
    const auto code = Code::stated(before(text, " "));
    if (has_code(report.findings, code)) continue;
    report.add(
        Finding{.code = code,
                .status = Status::fail,
                .owner = log.blames_node ? Owner::node : Owner::user,
                .subject = formatted("{}:{}", name, line),
                .summary = "gpuready's own check failed in this job",
                .evidence = {formatted("Line {}: FAIL  {}", line, text)},
                .fixes = {advice("The fix stands below that line."), command("gpuready explain " + code.name())}});
  }
}

}  // namespace

Report judge_log(const JobLog& log, const std::string& name, const SiteSettings& site) {
  Report report;
  add_own_failures(log, name, report);
  const auto matches = merged(log.matches);
  // What gpuready printed quotes the messages that a job would have given.
  const auto* root = report.findings.empty() ? root_of(matches) : nullptr;
  if (root != nullptr) report.add(finding_for(*root, log, name));
  for (const auto& match : log.own_failures.empty() ? matches : std::vector<LogMatch>{}) {
    const auto& pattern = *match.pattern;
    if (root != nullptr && &pattern == root->pattern) continue;
    const bool stands_alone =
        pattern.kind == LogKind::noise || (root == nullptr && only_warns(match)) ||
        (pattern.kind == LogKind::cause && pattern.code != "time-limit" && pattern.code != "job-cancelled");
    if (stands_alone) {
      auto finding = finding_for(match, log, name);
      if (root != nullptr && finding.status == Status::fail && !pattern.is_nodes &&
          pattern.code != "job-out-of-memory") {
        finding.status = Status::warn;
        finding.evidence.push_back(formatted("It may only follow from line {}.", root->line));
      }
      report.add(std::move(finding));
    } else if (root != nullptr && pattern.kind != LogKind::echo) {
      report.findings.front().evidence.push_back(
          formatted("Line {} shows too that {}.", match.line, before(before(pattern.says, ":"), ",")));
    }
  }
  if (report.status() == Status::pass) {
    report.add(Finding{
        .code = "log-no-cause",
        .status = Status::not_checked,
        .subject = name,
        .summary = formatted("{} has no failure that gpuready knows in its {}", name, counted(log.lines, "line")),
        .fixes = {advice("If the job was slow, give its gpu-usage log to `gpuready explain`. If it has a separate "
                         "error file, try that.")}});
  }
  settle(site, report);
  return report;
}

}  // namespace gpuready
