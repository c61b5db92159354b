// The rules about job scripts.
#pragma once

#include "judge/rules.hpp"
#include "shell/launchers.hpp"

namespace gpuready {

// A script's text, read once for all its rules.
struct ScriptText {
  explicit ScriptText(const ScriptFacts& facts);
  ScriptText(const ScriptText&) = delete;
  ScriptText(ScriptText&&) = delete;
  ScriptText& operator=(const ScriptText&) = delete;
  ScriptText& operator=(ScriptText&&) = delete;
  ~ScriptText() = default;

  std::string text;
  std::vector<std::string_view> lines;
  ShellScript shell;
};

struct ScriptCase {
  ScriptCase(const Context& whole, const ScriptText& read);

  const Context& context;
  const ScriptFacts& facts;
  const std::string& text;
  const std::vector<std::string_view>& lines;
  const ShellScript& shell;
  std::vector<JobRequest> requests;
  bool asks_for_gpus;

  // Counted from 1, and cut if it is very long.
  [[nodiscard]] std::string line(int number) const;
  // "line 4 ...", with that line as evidence. Line 0 is the script as a whole. For `job` the user wrote
  // options, and so it is "the job ...".
  [[nodiscard]] Finding at(int number, Code code, Status status, const std::string& summary, Fixes fixes) const;
};

std::optional<Finding> judge_pasting(const ScriptCase& script, const ShellCommand& command);
std::optional<Finding> judge_line_ends(const ScriptCase& script);

void judge_script_ranks(const ScriptCase& script, Findings& findings);
void judge_script_body(const ScriptCase& script, Findings& findings);

}  // namespace gpuready
