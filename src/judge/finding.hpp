#pragma once

#include "base/fields.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "judge/code.hpp"

namespace gpuready {

// From best to worst.
GPUREADY_ENUM(Status, pass, not_checked, warn, fail)
GPUREADY_ENUM(Owner, user, node)

// An `install` is a command that changes an environment, and an `edit` gives a line of the script its new text.
enum class FixKind : std::uint8_t { advice, command, install, edit };

struct Fix {
  FixKind kind = FixKind::advice;
  std::string text;
  int line = 0;

  // It can be pasted into a shell as it stands.
  [[nodiscard]] bool is_command() const { return kind == FixKind::command || kind == FixKind::install; }
  [[nodiscard]] std::string wording() const {
    return kind == FixKind::edit ? formatted("Line {}: {}", line, text) : text;
  }
  bool operator==(const Fix&) const = default;
};
using Fixes = std::vector<Fix>;

inline Fix advice(std::string text) { return {FixKind::advice, std::move(text)}; }
inline Fix command(std::string text) { return {FixKind::command, std::move(text)}; }
inline Fix install_command(std::string text) { return {FixKind::install, std::move(text)}; }
inline Fix rewritten(int line, std::string text) { return {FixKind::edit, std::move(text), line}; }

struct Where {
  // Of the script. The summary then completes "line N ...".
  int line = 0;
  // The container image that holds the software.
  std::string image;
};

// What a failure would cost a command. `run` goes by it.
enum class Harm : std::uint8_t {
  // Whatever it is.
  certain,
  // Unless its launcher changes LD_LIBRARY_PATH, which has chosen a bad driver library or lacks one.
  bad_driver_library,
  absent_driver_library,
  // Only if it loads the software in question.
  software,
  // The same, but already in the import, and then as a trial has shown.
  import,
  seen,
};

struct Finding {
  Code code;
  Status status = Status::pass;
  Owner owner = Owner::user;
  std::string subject;
  std::string summary;
  Strings evidence;
  // Alternatives, best first.
  Fixes fixes;
  // Findings with the same code and cause are told once. Empty if it stands alone.
  std::string cause;
  Where where;
  Harm harm = Harm::certain;
  // It does a CPU job no harm.
  bool needs_gpu = false;
  // It is left out if an earlier rule has failed, which then says more.
  bool yields = false;
  // It takes the fixes of another failure of its subject.
  bool is_symptom = false;

  [[nodiscard]] std::string headline() const {
    return where.line == 0 ? summary : formatted("line {} {}", where.line, summary);
  }
  [[nodiscard]] bool is_about_software() const { return harm >= Harm::software; }
  [[nodiscard]] bool is_node_fault() const { return status == Status::fail && owner == Owner::node; }
};
using Findings = std::vector<Finding>;

inline void add_if_any(Findings& findings, std::optional<Finding> finding) {
  if (finding) findings.push_back(std::move(*finding));
}

inline bool has_code(const Findings& findings, Code code) { return contains(findings, code, &Finding::code); }
inline bool has_failure(const Findings& findings) { return contains(findings, Status::fail, &Finding::status); }

}  // namespace gpuready
