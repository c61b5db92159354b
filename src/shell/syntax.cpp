#include "shell/syntax.hpp"

#include "base/lists.hpp"
#include "base/paths.hpp"

namespace gpuready {

bool is_assignment(std::string_view raw) {
  const auto end = raw.find_first_not_of(name_letters);
  return end > 0 && end != std::string_view::npos && (raw[end] == '=' || raw.substr(end).starts_with("+="));
}

std::string script_word(std::string_view text) {
  if (shell_word(text) == text) return std::string(text);
  // sbatch refuses a carriage return before a newline, even in quotes.
  const bool has_controls = std::ranges::any_of(text, [](unsigned char letter) { return letter < ' '; });
  if (!has_controls && text.find_first_of("$`\\'") == std::string_view::npos) return formatted("'{}'", text);
  std::string word = has_controls ? "$'" : "\"";
  for (const unsigned char letter : text) {
    if (std::string_view(has_controls ? "\\'" : "\\\"$`").contains(static_cast<char>(letter))) word += '\\';
    word += letter < ' ' ? formatted("\\{:03o}", letter) : std::string(1, static_cast<char>(letter));
  }
  return word + (has_controls ? "'" : "\"");
}

std::string interpreter_of(std::string_view script) {
  for (const auto word : words(after(before(script, "\n"), "#!"))) {
    if (name_of(word) != "env" && !word.starts_with('-')) return std::string(name_of(word));
  }
  return "bash";
}

bool is_bourne_shell(std::string_view interpreter) {
  return contains(std::array{"bash", "sh", "dash", "zsh", "ksh"}, interpreter);
}

}  // namespace gpuready
