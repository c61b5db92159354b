// What any shell can be told of the world without running anything.
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "shell/evaluator.hpp"

namespace gpuready {
namespace {

constexpr std::size_t largest_sourced_bytes = 64U << 10U;

CommandOutcome printing(const std::string& line) { return {Exit::success, line + "\n"}; }

}  // namespace

Absent ShellHost::absence_of(const std::string& name) const {
  // The shell's own, and the masks that a job is given.
  if (is_among(name,
               "RANDOM SECONDS LINENO HOSTNAME UID EUID PPID BASHPID BASH_SOURCE FUNCNAME PIPESTATUS OLDPWD TMPDIR "
               "BASH_REMATCH") ||
      name.ends_with("_VISIBLE_DEVICES"))
    return Absent::unknown;
  // Scripts add to these, and often without a default.
  const bool is_list =
      name.ends_with("LIBRARY_PATH") || name.ends_with("FLAGS") ||
      is_among(name, "PATH PYTHONPATH CPATH MANPATH MODULEPATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH LD_PRELOAD");
  return is_list || is_among(name, "PS1 ZSH_VERSION") ? Absent::unset : Absent::likely_unset;
}

std::optional<std::string> ShellHost::locate(const Evaluator& shell, const std::string& path) const {
  const auto whole = path_in(shell.value_of("PWD"), path);
  return whole.starts_with('/') ? if_known(whole) : std::nullopt;
}

bool ShellHost::source_file(Evaluator& shell, const std::string& path, std::span<const std::string> arguments) const {
  const auto text = files().is_regular(path) ? files().read(path, largest_sourced_bytes + 1).value_or("") : "";
  if (!files().is_regular(path) || text.size() > largest_sourced_bytes) return false;
  shell.state().status = Exit::success;
  shell.source(path, text, arguments);
  return true;
}

CommandOutcome ShellHost::run(Evaluator& shell, const Strings& words) {
  const auto name = name_of(words[0]);
  const auto operands =
      filtered(Strings(words.begin() + 1, words.end()), [](const std::string& word) { return !word.starts_with('-'); });
  const auto path = operands.empty() ? std::nullopt : locate(shell, operands.front());
  if (is_among(name, "cd pushd popd")) {
    const auto folder = words.size() == 1 && name == "cd" ? locate(shell, shell.value_of("HOME")) : path;
    shell.assign("PWD", {.items = {folder && name != "popd" ? tidy_path(*folder) : unknown_text}});
    return {folder && files().is_folder(*folder) ? Exit::success : Exit::likely_success,
            name == "cd" ? "" : unknown_text};
  }
  if (is_among(name, "source .")) {
    const bool is_followed = path && source_file(shell, *path, std::span(words).subspan(2));
    if (!is_followed) notice(shell, {.kind = EventKind::unknown_eval, .name = "source"});
    return {is_followed ? shell.state().status : Exit::unknown, ""};
  }
  const bool has_one_operand = operands.size() == 1 && is_known(operands.front()) && !operands.front().ends_with('/') &&
                               !operands.front().empty();
  if (name == "pwd" && words.size() == 1) return printing(shell.value_of("PWD"));
  if (const auto here = words == Strings{"pwd", "-P"} ? locate(shell, ".") : std::nullopt;
      here && files().exists(*here))
    return printing(files().real_path(*here));
  if (name == "uname" && (words.size() == 1 || words == Strings{"uname", "-s"})) return printing("Linux");
  if (name == "dirname" && has_one_operand) return printing(parent_of(operands.front()));
  if (name == "basename" && has_one_operand) return printing(std::string(name_of(operands.front())));
  const bool resolves = words.size() <= 3 && (name == "realpath" ? words.size() == 2 || contains(words, "--")
                                                                 : name == "readlink" && contains(words, "-f"));
  if (resolves && has_one_operand && path && files().exists(*path)) return printing(files().real_path(*path));
  // These are run for their answer.
  return {.status = is_among(name, "[ command type which hash grep egrep pgrep cmp diff shopt") ? Exit::unknown
                                                                                                : Exit::likely_success};
}

}  // namespace gpuready
