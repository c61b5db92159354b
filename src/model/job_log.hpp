// The known messages in a job's log, which is read a block at a time.
#pragma once

#include <set>

#include "base/text_search.hpp"
#include "model/tables.hpp"

namespace gpuready {

struct LogMatch {
  const LogPattern* pattern = nullptr;
  // Of its first appearance.
  std::uint64_t line = 0;
  std::string text;
  std::uint64_t lines = 0;
  std::set<int> ranks;
  // The line reports the fault, and does not only mention it.
  bool is_firm = true;
};

struct JobLog {
  // In the order of their lines.
  std::vector<LogMatch> matches;
  std::uint64_t lines = 0;
  // As Slurm's own messages name it.
  std::string node;
  // gpuready's own findings, as `run` printed them: the line's number and its text.
  std::vector<std::pair<std::uint64_t, std::string>> own_failures;
  bool blames_node = false;
};

// Takes out colour codes, and NULs, which also makes UTF-16 readable.
void strip_controls(std::string& text);

class LogReader {
 public:
  // gpuready's own findings are recognised by their codes.
  explicit LogReader(const Strings& codes);

  void add(std::string_view block);
  JobLog finish();

 private:
  void scan(std::string_view lines);
  void find_whole_lines(std::string_view start);
  void note(std::size_t pattern, std::string_view line);
  void follow_traceback(std::string_view rest, std::uint64_t line);

  // For each text that is searched for.
  std::vector<std::size_t> patterns_;
  TextSearch search_;
  std::vector<LogMatch> matches_;
  JobLog log_;
  // The start of a line whose end has not come.
  std::string pending_;
  // The rank whose traceback is being followed to its last line. -1 where lines have no rank.
  std::optional<int> traceback_;
  int tracebacks_ = 0;
  std::optional<std::uint64_t> noise_line_;
  std::optional<std::uint64_t> own_line_;
};

}  // namespace gpuready
