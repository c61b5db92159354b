// The rules about job scripts.
#pragma once

#include "model/job_request.hpp"
#include "rules/rules.hpp"
#include "shell/launchers.hpp"

namespace gpuready {

struct ScriptCase {
  explicit ScriptCase(const Case& whole);
  ScriptCase(const ScriptCase&) = delete;
  ScriptCase(ScriptCase&&) = delete;
  ScriptCase& operator=(const ScriptCase&) = delete;
  ScriptCase& operator=(ScriptCase&&) = delete;
  ~ScriptCase() = default;

  const Case& context;
  const ScriptFacts& facts;
  std::string text;
  std::vector<std::string_view> lines;
  Header header;
  ShellScript shell;
  // With the options and variables that override the script.
  std::vector<Directives> jobs;
  bool asks_for_gpus;

  // Counted from 1, and cut if it is very long.
  [[nodiscard]] std::string line(int number) const;
  // "line 4 ...", with that line as evidence. Line 0 is the script as a whole.
  [[nodiscard]] Finding at(int number, std::string code, Status status, const std::string& summary, Fixes fixes) const;
  // The directive's line with another value, as a fix.
  [[nodiscard]] Fix with_value(const Directive& directive, const std::string& value) const;
};

inline Fix rewritten(int line, const std::string& text) { return advice(formatted("Line {}: {}", line, text)); }

std::optional<Finding> judge_pasting(const ScriptCase& script, const ShellCommand& command);
std::optional<Finding> judge_line_ends(const ScriptCase& script);

void judge_script_form(const ScriptCase& script, Findings& findings);
void judge_script_values(const ScriptCase& script, Findings& findings);
void judge_script_request(const ScriptCase& script, Findings& findings);
void judge_script_ranks(const ScriptCase& script, Findings& findings);
void judge_script_body(const ScriptCase& script, Findings& findings);

}  // namespace gpuready
