#include "base/lists.hpp"
#include "render/sheet.hpp"
#include "render/text.hpp"

namespace gpuready {
namespace {

std::string escaped(std::string_view text) {
  std::string result;
  const auto safe = printable(text);
  for (std::size_t index = 0; index < safe.size(); ++index) {
    const auto is_inside_word = [&] {
      return index > 0 && std::isalnum(static_cast<unsigned char>(safe[index - 1])) != 0 &&
             std::isalnum(static_cast<unsigned char>(safe[index + 1])) != 0;
    };
    if (std::string_view("\\`*[]<>|#&~$@").contains(safe[index]) || (safe[index] == '_' && !is_inside_word()) ||
        (index == 0 && (safe[0] == '-' || safe[0] == '+')))
      result += '\\';
    result += safe[index];
  }
  return result;
}

std::string fenced(std::string_view command) {
  std::string fence = "```";
  while (command.contains(fence)) fence += '`';
  return formatted("{0}sh\n{1}\n{0}\n\n", fence, printable(command));
}

std::string table_text(const Table& table) {
  std::string text;
  for (const auto& row : table.rows) {
    text += formatted("| {} |\n", join(mapped(row, escaped), " | "));
    if (&row == table.rows.data()) text += formatted("|{}|\n", join(Strings(row.size(), "---"), "|"));
  }
  return text.empty() ? "" : text + "\n";
}

std::string problem_text(const Finding& finding) {
  auto text = formatted("### {} {}\n\n{}\n\n", label_of(finding.status).first, escaped(finding.code.text()),
                        escaped(finding.headline()));
  for (const auto& line : finding.evidence) text += formatted("- {}\n", escaped(line));
  if (finding.owner == Owner::node && finding.status >= Status::warn)
    text += "- This is the node's problem, not your software's.\n";
  if (!text.ends_with("\n\n")) text += "\n";
  for (const auto& fix : finding.fixes) {
    const auto* lead = &fix == finding.fixes.data() ? "**Fix:**" : "**Or:**";
    text += fix.is_command() ? formatted("{}\n\n{}", lead, fenced(fix.wording()))
                             : formatted("{} {}\n\n", lead, escaped(fix.wording()));
  }
  return text;
}

}  // namespace

std::string sheets_markdown(const std::vector<Sheet>& sheets) {
  std::string text;
  for (const auto& sheet : sheets) {
    text += formatted("## gpuready: {}\n\n", label_of(sheet.status).first);
    for (const auto& [name, value] : sheet.facts)
      text += name.empty() ? formatted("  - {}\n", escaped(value))
                           : formatted("- **{}:** {}\n", escaped(name), escaped(value));
    text += "\n" + table_text(sheet.table);
    std::string passes;
    for (const auto& finding : sheet.findings) {
      if (finding.status == Status::pass)
        passes += formatted("- {}: {}\n", escaped(finding.code.text()), escaped(finding.headline()));
      if (finding.status != Status::pass) text += problem_text(finding);
    }
    if (!passes.empty()) text += formatted("### Passed\n\n{}\n", passes);
  }
  return std::string(trim(text)) + "\n";
}

}  // namespace gpuready
