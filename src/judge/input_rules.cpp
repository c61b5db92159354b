// Inputs that could not be read, and probes that did not finish.
#include "base/lists.hpp"
#include "judge/blame.hpp"
#include "judge/device_errors.hpp"

namespace gpuready {
namespace {

std::string steps_text(const std::vector<Step>& steps) {
  const auto describe = [](const Step& step) {
    return step.device >= 0 ? formatted("{} on device {}", step.call, *step.device) : step.call;
  };
  return steps.empty() ? "a step of gpuready's own" : listed(mapped(steps, describe));
}

// Only there is a hang or crash evidence about the node. A loader that hangs is waiting for a file system,
// and a job would not meet a crash in a monitor.
std::vector<Step> steps_in_driver(const Interruption& interruption) {
  return filtered(interruption.steps, [&](const Step& step) {
    return step.party == Party::driver ||
           step.party == (interruption.ending == Ending::crashed ? Party::loader : Party::monitor);
  });
}

Finding judge_driver_trouble(const Context& context, const Interruption& interruption, const std::string& steps) {
  const bool hung = interruption.ending == Ending::timed_out;
  Finding finding{
      .code = hung ? Code("driver-hung") : Code("driver-crashed"),
      .status = Status::fail,
      .owner = Owner::node,
      .subject = interruption.probe,
      .summary = hung ? formatted("the driver did not return from {} in {}", steps, interruption.detail)
                      : formatted("the driver crashed in {} with {}", steps, interruption.detail),
      .evidence = {hung ? "A job would hang in the same call." : "A job would crash in the same call."},
      .fixes = node_fixes(context, "Send this report to the admins; `dmesg | grep -i xid` often shows them why.")};
  if (!hung) blame_memory_limit(context, finding);

  return finding;
}

// The option of ulimit, or null.
const char* exhausted_limit(const Interruption& interruption) {
  if (interruption.ending != Ending::crashed || interruption.detail.starts_with("signal")) return nullptr;
  const auto& output = interruption.output;
  if (output.ends_with("bad_alloc") || output.ends_with("Cannot allocate memory")) return "-v";
  return output.contains("Too many open files") ? "-n" : nullptr;
}

// Nothing if a vendor's own rules tell the cause.
std::optional<Finding> judge_interruption(const Context& context, const Interruption& interruption) {
  const bool hung = interruption.ending == Ending::timed_out;
  const auto in_driver = steps_in_driver(interruption);
  const auto steps = steps_text(in_driver.empty() ? interruption.steps : in_driver);
  Finding finding{
      .code = "probe-incomplete", .status = Status::not_checked, .owner = Owner::node, .subject = interruption.probe};
  if (interruption.ending == Ending::not_started) {
    finding.summary = formatted("the {} probe could not be started: {}", interruption.probe, interruption.detail);
    finding.fixes = {advice("End some of your processes, or look at `ulimit -u` and `ulimit -n`.")};
  } else if (const auto* limit = exhausted_limit(interruption)) {
    finding.owner = Owner::user;
    finding.summary =
        formatted("{} ran out of {}", steps, limit == std::string_view("-v") ? "memory" : "file descriptors");
    finding.fixes = {advice(formatted("Raise `ulimit {}`, or run it in a job.", limit))};
  } else if (interruption.blame == Blame::scheduler && hung) {
    finding.code = "cluster-unknown";
    finding.summary = formatted("{} did not answer in {}, so its partitions and GPU types are unknown",
                                context.scheduler().title, interruption.detail);
    finding.fixes = {advice("Try again, allow longer with --timeout, or name the GPU with --gpu.")};
  } else if (!hung && contains(interruption.steps, Party::monitor, &Step::party)) {
    finding.summary =
        formatted("the driver's monitor crashed in {}, which a job need not call, so the GPU was not proved", steps);
    finding.fixes = {advice("Please report it, with the output of --format json.")};
  } else if (!in_driver.empty()) {
    finding = judge_driver_trouble(context, interruption, steps);
    const auto* vendor = find_by(vendors(), interruption.probe, &Vendor::name);
    if (vendor != nullptr && vendor->explain_interruption != nullptr &&
        !vendor->explain_interruption(context, interruption, finding))
      return std::nullopt;
  } else if (!hung && contains(interruption.steps, Party::user, &Step::party)) {
    finding = {.code = "library-crashed",
               .status = Status::fail,
               .subject = interruption.probe,
               .summary = formatted("{} ended with {}", steps, interruption.detail),
               .evidence = {"The library comes from your environment or your LD_LIBRARY_PATH."},
               .fixes = {advice("Install that library again, or take its folder out of LD_LIBRARY_PATH.")},
               .harm = Harm::software};
  } else {
    finding.owner = Owner::user;
    finding.summary = formatted("{} {} {}", steps, hung ? "did not finish in" : "ended with", interruption.detail);
    finding.fixes = {advice(hung ? "The file system may be slow. Try again, or allow longer with --timeout."
                                 : "This is a fault in gpuready. Please report it with the output of --format json.")};
  }
  if (!interruption.output.empty())
    finding.evidence.push_back("It last printed: " + std::string(words(interruption.output, "\n").back()));
  return finding;
}

}  // namespace

Finding unreadable_input(const std::string& path, const std::string& reason, const char* fix) {
  return {.code = "input-unreadable",
          .status = Status::fail,
          .subject = path,
          .summary = formatted("{} {}", shell_word(path), reason),
          .fixes = {advice(fix)}};
}

Report judge_own_trouble(const std::string& trouble) {
  return {.findings = {{.code = "probe-incomplete",
                        .status = Status::not_checked,
                        .subject = "gpuready",
                        .summary = trouble,
                        .fixes = {advice("If a file system is slow, try again, or allow longer with --timeout.")}}}};
}

void judge_workers(const Context& context, Findings& findings) {
  for (const auto& [probe, interruption] : context.seen.node.interruptions) {
    if (interruption.blame != Blame::site) add_if_any(findings, judge_interruption(context, interruption));
  }
  for (const auto& launch : context.seen.launches) {
    // With software, it was only keeping its result in the cache.
    if (!launch.interruption || launch.software) continue;
    auto interruption = *launch.interruption;
    if (launch.line) interruption.probe += formatted(" of line {}", *launch.line);
    add_if_any(findings, judge_interruption(context, interruption));
  }
}

void judge_inputs(const Context& context, Findings& findings) {
  const auto add = [&](const std::vector<BadPath>& paths, Code code, Status status, const Fixes& fixes) {
    for (const auto& [path, reason] : paths) {
      findings.push_back({.code = code,
                          .status = status,
                          .subject = path,
                          .summary = formatted("{} {}", shell_word(path), reason),
                          .fixes = fixes,
                          .harm = Harm::software});
    }
  };
  for (const auto& launch : context.seen.launches) {
    if (!launch.software) continue;
    const auto& software = *launch.software;
    // The user has named a command, and not these.
    if (context.question.is_gate()) {
      add(software.bad_inputs, "command-unfollowed", Status::not_checked, {});
    } else {
      add(software.bad_inputs, "input-unreadable", Status::fail,
          {advice("Name an environment, a program, a library or a wheel that you can read.")});
    }
    add(software.damaged_files, "library-damaged", Status::fail,
        {advice("Install or build it again. A full disk or quota is the usual cause.")});
    add(software.unreadable, "path-unreadable", Status::warn,
        {advice("Ask its owner to make it readable with chmod a+rX.")});
  }
}

}  // namespace gpuready
