#include "probes/software/script/start_up.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_files = 200;
constexpr std::size_t largest_bytes = 64U << 10U;

bool has_any(std::string_view text, std::string_view signs) {
  return std::ranges::any_of(split(signs, ','), [&](auto sign) { return text.contains(sign); });
}

// Debian's ~/.bashrc returns at once in a batch shell, before the lines that `conda init` added.
bool is_guard(const ShellCommand& command, std::string_view text) {
  if (command.name() != "return" || !command.function.empty()) return false;
  const auto lines = split(text, '\n');
  return std::any_of(lines.begin() + std::max(command.line - 3, 0), lines.begin() + command.line,
                     [](auto line) { return !trim(line).starts_with('#') && has_any(line, "$-,PS1"); });
}

}  // namespace

StartUp read_start_up(Files& files, const ShellState& state, const std::string& path) {
  StartUp found;
  Strings paths{path};
  for (std::size_t index = 0; index < std::min(paths.size(), most_files); ++index) {
    const auto text = files.text(paths[index], largest_bytes);
    // Loops source every file of these.
    auto others = text.contains("/etc/profile.d") ? files.glob("/etc/profile.d", "*.sh") : Strings{};
    if (text.contains(".bashrc.d")) append(others, files.glob(path_in(state.variables["HOME"], ".bashrc.d"), "*"));
    for (auto& other : others) add_once(paths, std::move(other));
    for (const auto& command : parse_shell(text).commands) {
      const auto line = lower(join(mapped(command.assignments, &ShellWord::text), " ") +
                              join(mapped(command.words, &ShellWord::text), " "));
      if (is_guard(command, text)) break;
      if (command.name() == "alias") continue;
      const bool is_hook = has_any(line, "conda,mamba") && line.contains("hook");
      const bool activates = has_any(line, "conda activate,mamba activate,bin/activate");
      found.activates = found.activates || ((is_hook || activates) && command.function.empty());
      found.sets_up_conda =
          found.sets_up_conda || is_hook || has_any(line, "conda.sh,mamba.sh") ||
          is_among(command.function, "conda mamba micromamba") ||
          ((activates || is_among(command.name(), "module ml")) && has_any(line, "conda,mamba,forge"));
      if (!is_among(command.name(), "source .") || command.words.size() < 2 || has_any(line, "conda.sh,mamba.sh"))
        continue;
      if (auto other = state.expand(command.words[1]); other && other->starts_with('/'))
        add_once(paths, std::move(*other));
    }
  }
  return found;
}

}  // namespace gpuready
