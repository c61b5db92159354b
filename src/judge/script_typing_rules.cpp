// Commands that were pasted or typed so that the shell reads something else than was meant.
#include "base/lists.hpp"
#include "judge/script_rules.hpp"
#include "script/typing.hpp"

namespace gpuready {
namespace {

// In quotes the shell accepts it, and it may be a model's token or a line of help.
std::optional<Status> grade_quoted(const ShellCommand& command, const ShellWord& word, std::string_view slot) {
  const bool is_shouted = slot.size() > 5 && slot.find_first_of("abcdefghijklmnopqrstuvwxyz") == std::string::npos;
  if (!is_shouted || word.raw.find_first_of("'\\ ") != std::string::npos) return std::nullopt;
  if (slot.contains("YOUR") || is_among(command.name(), "cd source . module ml conda") ||
      (word.text.contains('/') && !word.text.contains("</")))
    return Status::fail;
  return slot.contains('_') && !slot.ends_with("TOKEN>") ? std::optional(Status::warn) : std::nullopt;
}

std::size_t indent_of(std::string_view line) { return line.find_first_not_of(" \t"); }

std::optional<Finding> judge_continuation(const ScriptCase& script, const ShellCommand& command,
                                          const ShellCommand* next) {
  const auto told = [&](int line, const std::string& summary, const std::string& fix) {
    return script.at(line, "script-syntax", Status::fail, summary, {advice(fix)});
  };
  const auto text = [&](int number) { return number <= std::ssize(script.lines) ? script.lines[number - 1] : ""; };
  int last = command.line;
  while (text(last).ends_with('\\') && !trim(text(last)).starts_with('#')) ++last;
  int after_comments = last + 1;
  while (trim(text(after_comments)).starts_with('#')) ++after_comments;
  const bool is_option =
      next != nullptr && next->name().starts_with('-') && next->is_in_subshell == command.is_in_subshell;
  const bool goes_on = is_option || (next != nullptr && next->line == after_comments &&
                                     indent_of(text(after_comments)) > indent_of(text(command.line)));
  const auto& raw = command.words.back().raw;
  const bool is_blank = raw.ends_with("\\ ") || raw.ends_with("\\\t");
  // A program then gets a space as an argument. For tr and cut, that is meant.
  if ((is_blank || contains(command.words, true, [](const ShellWord& word) { return word.raw.starts_with("\\ #"); })) &&
      (goes_on || (is_work(command.words) && raw.size() == 2)))
    return told(last, "has a space after its backslash, so the command ends there",
                formatted("Delete all that follows the backslash on line {}.", last));
  if (last > command.line && trim(text(last)).starts_with('#') && goes_on && (is_option || text(last).ends_with('\\')))
    return told(last, "is a comment inside a continued command, so the command ends there",
                "Delete it, or move it above or below the command.");
  if (!is_option || command.name().starts_with('-')) return std::nullopt;
  return told(next->line, "starts with an option, and is taken for a command of its own",
              formatted("End line {} with a backslash, and leave no blank line after it.",
                        trim(text(last)).empty() ? last - 1 : last));
}

}  // namespace

std::optional<Finding> judge_pasting(const ScriptCase& script, const ShellCommand& command) {
  const bool prints = contains(std::array{"echo", "printf", "sed", "grep", "awk"}, command.name());
  for (const auto* list : {&command.assignments, &command.words}) {
    for (const auto& word : *list) {
      const auto& raw = word.raw;
      const auto place = raw.find('<');
      const auto slot =
          place == std::string::npos ? "" : raw.substr(place, slot_length(std::string_view(raw).substr(place)));
      const auto status = raw.find_first_of("\"'\\`({") > place ? Status::fail
                          : prints                              ? std::nullopt
                                                                : grade_quoted(command, word, slot);
      if (!slot.empty() && status)
        return script.at(command.line, "placeholder-left", *status, "still has the placeholder " + slot,
                         {advice(formatted("Replace {}, angle brackets too, with the real value.", slot))});
      if (!prints && as_typed(raw.substr(0, 3)) != raw.substr(0, 3)) {
        return script.at(command.line, "typographic-character", Status::warn,
                         "has a typographic dash or quote, as pasted from a document",
                         {advice("Type it as " + as_typed(raw))});
      }
    }
  }
  return std::nullopt;
}

std::optional<Finding> judge_line_ends(const ScriptCase& script) {
  const auto& commands = script.shell.commands;
  std::set<std::string_view> called{""};
  for (const auto& command : commands) called.insert(command.name());
  for (std::size_t index = 0; index < commands.size(); ++index) {
    const auto& command = commands[index];
    const auto* next = index + 1 < commands.size() ? &commands[index + 1] : nullptr;
    if (command.words.empty() || command.ending != ";" || !called.contains(command.function) ||
        (next != nullptr && next->line <= command.line))
      continue;
    if (auto finding = judge_continuation(script, command, next)) return finding;
  }
  if (script.shell.marker_line == 0) return std::nullopt;
  return script.at(script.shell.marker_line, "script-syntax", Status::fail,
                   "does not end its here-document, which swallows the rest of the script",
                   {advice("Delete the blanks before and after the word on that line.")});
}

}  // namespace gpuready
