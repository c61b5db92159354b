#include "shell/outline.hpp"

namespace gpuready {
namespace {

bool is_test(const ShellNode& node) {
  return node.kind == NodeKind::test || node.kind == NodeKind::arithmetic ||
         is_among(node.name(), "[ test command which type hash grep");
}

// `setting` has what the commands take from the blocks around them.
void list_commands(const ShellNode& node, ShellCommand setting, std::vector<ShellCommand>& commands);

void list_in_turn(const ShellNode& list, const ShellCommand& setting, std::vector<ShellCommand>& commands) {
  bool is_alternative = false;
  bool is_chained = false;
  for (const auto& child : list.children) {
    const auto first = commands.size();
    auto own = setting;
    // No script is written to end whenever its work succeeds, so the && before an exit follows a test.
    own.is_conditional = own.is_conditional || is_alternative || (is_chained && is_among(child.name(), "exit return"));
    own.is_in_subshell = own.is_in_subshell || child.ending == "&";
    list_commands(child, own, commands);
    if (commands.size() > first && child.ending != ";") commands.back().ending = child.ending;
    is_chained = child.ending == "&&";
    is_alternative =
        child.ending == "||" ||
        (is_chained && (is_alternative || is_test(child.kind == NodeKind::pipeline ? child.children.back() : child)));
  }
}

void list_commands(const ShellNode& node, ShellCommand setting, std::vector<ShellCommand>& commands) {
  setting.line = node.line;
  setting.is_in_subshell = setting.is_in_subshell || node.kind == NodeKind::subshell;
  switch (node.kind) {
    case NodeKind::simple:
      setting.assignments = node.assignments;
      setting.words = node.words;
      if (!node.words.empty() || !node.assignments.empty()) commands.push_back(std::move(setting));
      return;
    case NodeKind::test:
    case NodeKind::arithmetic:
      setting.words = {node.kind == NodeKind::test ? ShellWord{"[[", "[["} : ShellWord{"((", "(("}};
      return commands.push_back(std::move(setting));
    case NodeKind::list:
    case NodeKind::subshell:
      return list_in_turn(node, setting, commands);
    case NodeKind::pipeline:
      for (const auto& child : node.children) {
        list_commands(child, setting, commands);
        if (!commands.empty() && &child != &node.children.back()) commands.back().ending = "|";
      }
      return;
    case NodeKind::function:
      setting.function = node.words.front().text;
      return list_commands(node.children.front(), setting, commands);
    default:
      setting.is_conditional = true;
      for (const auto& child : node.children) list_commands(child, setting, commands);
  }
}

}  // namespace

ShellScript parse_shell(std::string_view text) {
  auto [root, remarks] = parse_tree(text);
  ShellScript script{std::move(remarks)};
  list_commands(root, {.ending = ";"}, script.commands);
  std::size_t copied = 0;
  for (const auto& comment : script.comments) {
    if (comment.start == 0 || text.substr(comment.start).starts_with("#SBATCH")) continue;
    script.code += text.substr(copied, comment.start - copied);
    copied = comment.start + comment.length;
  }
  script.code += text.substr(copied);
  return script;
}

}  // namespace gpuready
