#include "model/job_log.hpp"

#include <cstring>

#include "base/lists.hpp"

namespace gpuready {
namespace {

// A longer line is searched in pieces that overlap.
constexpr std::size_t longest_line_bytes = 1U << 20U;
constexpr std::size_t overlap_bytes = 128;
constexpr std::size_t quoted_bytes = 300;
constexpr std::size_t most_ranks = 65536;
constexpr std::string_view own_blame = "This is the node's problem";

Strings needles(const Strings& codes, std::vector<std::size_t>& owners) {
  Strings texts;
  for (std::size_t index = 0; index < log_patterns().size(); ++index) {
    append(texts, log_patterns()[index].texts);
    owners.resize(texts.size(), index);
  }
  for (const auto& code : codes) append(texts, Strings{formatted("FAIL  {}  ", code), formatted("WARN  {}  ", code)});
  texts.emplace_back(own_blame);
  owners.resize(texts.size(), log_patterns().size());
  return texts;
}

std::uint64_t count_lines(std::string_view text) {
  // In this shape the compiler makes vector code of it.
  constexpr std::size_t chunk = 128;
  std::uint64_t count = 0;
  for (; text.size() >= chunk; text.remove_prefix(chunk)) {
    const char* bytes = text.data();
    std::uint8_t found = 0;
    for (std::size_t index = 0; index < chunk; ++index)
      found = static_cast<std::uint8_t>(found + (bytes[index] == '\n' ? 1 : 0));
    count += found;
  }
  return count + static_cast<std::uint64_t>(std::ranges::count(text, '\n'));
}

// Takes off " 3: " (srun -l), "[rank3]: ", "[default3]:" or "[1,3]<stderr>:". -1 if there is none.
int take_rank(std::string_view& line) {
  int rank = -1;
  for (int layer = 0; layer < 3; ++layer) {
    const auto colon = line.substr(0, 24).find(':');
    if (colon == std::string_view::npos) break;
    auto label = trim(line.substr(0, colon));
    if (label.starts_with('[') && label.contains(']')) {
      label = before(label, "]");
      label.remove_prefix(label.find_last_not_of("0123456789") + 1);
    } else if (colon + 1 < line.size() && line[colon + 1] != ' ') {
      break;
    }
    const auto number = parse_number(label);
    if (!number) break;
    rank = *number;
    line.remove_prefix(colon + (line.substr(colon).starts_with(": ") ? 2 : 1));
  }
  return rank;
}

// "ValueError: ...", "torch.OutOfMemoryError: ...", "KeyboardInterrupt".
bool names_exception(std::string_view line) {
  const auto name = before(line, ":");
  return !name.contains(' ') && (name.ends_with("Error") || name.ends_with("Exception") ||
                                 name.ends_with("Interrupt") || name.ends_with("Exit"));
}

}  // namespace

void strip_controls(std::string& text) {
  if (text.contains('\0')) std::erase(text, '\0');
  auto from = text.find('\x1b');
  if (from == std::string::npos) return;
  char* const bytes = text.data();
  const auto size = text.size();
  auto to = from;
  while (from < size) {
    const char byte = bytes[from++];
    if (byte != '\x1b') {
      bytes[to++] = byte;
    } else if (from < size && bytes[from] == '[') {
      for (++from; from < size && bytes[from] >= '0' && bytes[from] <= '?';) ++from;
      if (from < size && bytes[from] >= '@') ++from;
    }
  }
  text.resize(to);
}

LogReader::LogReader(const Strings& codes) : search_(needles(codes, patterns_)), matches_(log_patterns().size()) {}

void LogReader::add(std::string_view block) {
  pending_ += block;
  auto whole = pending_.rfind('\n') + 1;
  if (whole == 0 && pending_.size() < longest_line_bytes) return;
  std::string rest = pending_.substr(whole == 0 ? pending_.size() - overlap_bytes : whole);
  if (whole > 0) pending_.resize(whole);
  strip_controls(pending_);
  scan(pending_);
  pending_.assign(rest);
}

JobLog LogReader::finish() {
  if (!pending_.empty()) add("\n");
  log_.matches = filtered(matches_, [](const LogMatch& match) { return match.lines > 0; });
  std::ranges::stable_sort(log_.matches, {}, &LogMatch::line);
  return std::move(log_);
}

void LogReader::scan(std::string_view lines) {
  if (log_.lines == 0) find_whole_lines(lines);
  if (traceback_) follow_traceback(lines, log_.lines + 1);
  std::size_t counted = 0;
  // The line that has matched, the part of it up to a carriage return, and the best match in that so far.
  std::size_t line_end = 0;
  std::size_t end = 0;
  std::size_t best = SIZE_MAX;
  std::size_t best_place = 0;
  const auto settle = [&] {
    if (best == SIZE_MAX) return;
    // What a progress bar has left before the message is not part of it.
    const auto lead = lines.substr(0, best_place).substr(best_place - std::min(best_place, quoted_bytes / 2));
    const auto start = best_place - lead.size() + (lead.find_last_of("\r\n") + 1);
    log_.lines += count_lines(lines.substr(counted, best_place - counted));
    counted = best_place;
    auto line = lines.substr(start, std::min(end - start, quoted_bytes));
    note(best, line.substr(0, line.find('\r')));
    if (best < log_patterns().size() && log_patterns()[best].kind == LogKind::traceback && traceback_ &&
        line_end < lines.size())
      follow_traceback(lines.substr(line_end + 1), log_.lines + 2);
    best = SIZE_MAX;
  };
  search_.search(lines, [&](std::size_t place, std::size_t needle) {
    if (place >= end) {
      settle();
      if (place >= line_end) line_end = std::min(lines.find('\n', place), lines.size());
      end = std::min(lines.substr(0, line_end).find('\r', place), line_end);
    }
    // gpuready's own line quotes what it has already explained.
    if (best == SIZE_MAX || (best != log_patterns().size() && patterns_[needle] < best))
      std::tie(best, best_place) = std::pair(patterns_[needle], std::max(place, counted));
  });
  settle();
  log_.lines += count_lines(lines.substr(counted));
}

void LogReader::find_whole_lines(std::string_view start) {
  auto text = formatted("\n{}", start.substr(0, 256U << 10U));
  std::erase(text, '\r');
  for (const auto& pattern : log_patterns()) {
    for (const auto& line : pattern.lines) {
      const auto place = text.find(formatted("\n{}\n", line));
      if (place != std::string::npos)
        matches_[&pattern - log_patterns().data()] = {
            .pattern = &pattern,
            .line = count_lines(std::string_view(text).substr(0, place + 1)),
            .text = join(mapped(words(line, "\n"), [](auto word) { return std::string(word); }), " / "),
            .lines = 1};
    }
  }
}

void LogReader::note(std::size_t pattern, std::string_view line) {
  const int rank = take_rank(line);
  if (pattern == log_patterns().size()) {
    own_line_ = log_.lines;
    if (line.contains("FAIL  ") && log_.own_failures.size() < 100)
      log_.own_failures.emplace_back(log_.lines + 1, after(line, "FAIL  "));
    log_.blames_node = log_.blames_node || (line.contains(own_blame) && !log_.own_failures.empty());
    return;
  }
  // Its evidence quotes what a job would say.
  if (own_line_ && log_.lines < *own_line_ + 12 && line.starts_with("      ")) return;
  // The shell's own trace of a command, under set -x.
  if (line.starts_with("+ ") || line.starts_with("++ ")) return;
  auto& match = matches_[pattern];
  const auto& firm = log_patterns()[pattern].firm;
  const bool is_firm =
      firm.empty() || std::ranges::any_of(firm, [&](const std::string& sign) { return line.contains(sign); });
  if (is_firm && !match.is_firm) match = {};
  if (log_patterns()[pattern].kind == LogKind::noise && line.contains("Exception ignored")) noise_line_ = log_.lines;
  if (log_patterns()[pattern].kind == LogKind::traceback) {
    if (match.lines == 0 && !traceback_ && noise_line_ != log_.lines - 1 && ++tracebacks_ < 100) traceback_ = rank;
    return;
  }
  if (match.lines++ == 0) {
    match = {.pattern = &log_patterns()[pattern],
             .line = log_.lines + 1,
             .text = std::string(trim(line)),
             .lines = 1,
             .is_firm = is_firm};
    if (line.contains("*** JOB ") || line.contains("*** STEP ")) log_.node = before(after(line, " ON "), " ");
    if (line.contains("srun: error: ") && line.contains(": task"))
      log_.node = before(after(line, "srun: error: "), ":");
  }
  if (rank >= 0 && match.ranks.size() < most_ranks) match.ranks.insert(rank);
}

// A traceback counts by its last line, and only if no pattern knows that.
void LogReader::follow_traceback(std::string_view rest, std::uint64_t line) {
  for (int left = 1000; !rest.empty() && left > 0; rest = after(rest, "\n"), ++line, --left) {
    auto text = before(rest, "\n").substr(0, quoted_bytes);
    if (take_rank(text) != *traceback_ || !names_exception(trim(text))) continue;
    traceback_.reset();
    bool is_known = false;
    search_.search(before(rest, "\n"), [&](std::size_t, std::size_t) { is_known = true; });
    const auto* pattern = find_by(log_patterns(), LogKind::traceback, &LogPattern::kind);
    if (!is_known)
      matches_[pattern - log_patterns().data()] = {
          .pattern = pattern, .line = line, .text = std::string(trim(text)), .lines = 1};
    return;
  }
  if (!rest.empty()) traceback_.reset();
}

}  // namespace gpuready
