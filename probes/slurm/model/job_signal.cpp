#include "probes/slurm/model/job_signal.hpp"

#include <csignal>

#include "base/lists.hpp"

namespace gpuready {
namespace {

using Named = std::pair<std::string_view, int>;

// Those that Slurm knows by name, without KILL and STOP.
constexpr std::array named_signals{Named{"HUP", SIGHUP},   Named{"INT", SIGINT},   Named{"QUIT", SIGQUIT},
                                   Named{"ABRT", SIGABRT}, Named{"ALRM", SIGALRM}, Named{"TERM", SIGTERM},
                                   Named{"USR1", SIGUSR1}, Named{"USR2", SIGUSR2}, Named{"URG", SIGURG},
                                   Named{"CONT", SIGCONT}, Named{"TSTP", SIGTSTP}, Named{"TTIN", SIGTTIN},
                                   Named{"TTOU", SIGTTOU}, Named{"XCPU", SIGXCPU}};

}  // namespace

std::string JobSignal::text() const {
  const auto flags = formatted("{}{}", may_overlap_reservation ? "R" : "", is_for_script ? "B" : "");
  return formatted("{}{}{}{}{}", flags, flags.empty() ? "" : ":", name, seconds.empty() ? "" : "@", seconds);
}

std::optional<JobSignal> read_signal(std::string_view value) {
  const auto folded = lower(value);
  const std::string_view flags = folded.contains(':') ? before(folded, ":") : "";
  const std::string_view rest = folded.contains(':') ? after(folded, ":") : folded;
  auto given = before(rest, "@");
  if (given.starts_with("sig")) given.remove_prefix(3);
  const auto number = parse_number(given);
  const auto* known =
      find_by(named_signals, true, [&](const Named& one) { return lower(one.first) == given || one.second == number; });
  const bool is_other_number = number > 0 && number <= 64 && number != SIGKILL && number != SIGSTOP;
  if ((known == nullptr && !is_other_number) || flags.find_first_not_of("br") != std::string_view::npos ||
      (rest.contains('@') && !parse_number<std::uint16_t>(after(rest, "@"))))
    return std::nullopt;
  return JobSignal{.name = known != nullptr ? std::string(known->first) : std::to_string(*number),
                   .seconds = std::string(after(rest, "@")),
                   .is_for_script = flags.contains('b'),
                   .may_overlap_reservation = flags.contains('r')};
}

}  // namespace gpuready
