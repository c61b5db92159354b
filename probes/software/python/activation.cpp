#include "probes/software/python/activation.hpp"

#include <nlohmann/json.hpp>

#include "base/lists.hpp"
#include "base/paths.hpp"

namespace gpuready {
namespace {

constexpr std::size_t largest_script_bytes = 64U << 10U;
constexpr std::size_t longest_value_bytes = 128U << 10U;
constexpr std::string_view name_letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

// The text of "${...}" without its braces, which may nest.
std::optional<std::string_view> take_braced(std::string_view& text) {
  for (std::size_t end = 0, depth = 0; end < text.size() && depth < 8; ++end) {
    if (text[end] == '{') ++depth;
    if (text[end] == '}' && --depth == 0) return std::exchange(text, text.substr(end + 1)).substr(1, end - 1);
  }
  return std::nullopt;
}

// NAME, NAME:+WORD or NAME:-WORD.
std::optional<std::string> expand_parameter(std::string_view parameter, const Variables& variables) {
  const std::string name(parameter.substr(0, parameter.find_first_not_of(name_letters)));
  const auto operation = parameter.substr(name.size());
  const auto value = variables[name];
  if (name.empty()) return std::nullopt;
  if (operation.starts_with(":+")) return value.empty() ? "" : expand_variables(operation.substr(2), variables);
  if (operation.starts_with(":-") && value.empty()) return expand_variables(operation.substr(2), variables);
  // A variable that is not recorded may well be set.
  const bool known = variables.has(name) || name.ends_with("PATH") || name.ends_with("FLAGS");
  if (!known || value == "\n" || !(operation.empty() || operation.starts_with(":-"))) return std::nullopt;
  return std::string(value);
}

// Returns false if a search path is set to something that cannot be worked out.
bool follow_script(std::string_view script, Variables& variables) {
  bool followed = true;
  Variables seen = variables;
  for (auto line : split(script, '\n')) {
    line = trim(before(line, " #"));
    if (line.starts_with("export ")) line = trim(line.substr(7));
    const std::string name(before(line, "="));
    if (name.empty() || name == line || name.find_first_not_of(name_letters) != std::string::npos) continue;
    std::string text(after(line, "="));
    std::erase_if(text, [](char letter) { return letter == '"' || letter == '\''; });
    const auto value = expand_variables(text, seen);
    // No line can give a newline, so that marks a value that is unknown.
    seen.values[name] = value.value_or("\n");
    if (!contains(std::array{"LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONNOUSERSITE", "XLA_FLAGS", "CUDA_HOME", "CUDA_PATH",
                             "CC"},
                  name)) {
      continue;
    }
    if (value) variables.values[name] = *value;
    followed = followed && (value || name != "LD_LIBRARY_PATH");
  }
  return followed;
}

}  // namespace

std::optional<std::string> expand_variables(std::string_view text, const Variables& variables) {
  if (text.contains('`')) return std::nullopt;
  std::string result;
  while (text.contains('$')) {
    result += before(text, "$");
    text = after(text, "$");
    std::optional<std::string_view> parameter;
    if (text.starts_with('{')) {
      parameter = take_braced(text);
    } else {
      parameter = text.substr(0, text.find_first_not_of(name_letters));
      text.remove_prefix(parameter->size());
    }
    const auto value = parameter ? expand_parameter(*parameter, variables) : std::nullopt;
    if (!value || result.size() > longest_value_bytes) return std::nullopt;
    result += *value;
  }
  return result.append(text);
}

std::string apply_activation(Files& files, const std::string& prefix, Variables& variables) {
  variables.values["CONDA_PREFIX"] = prefix;
  // Where `conda env config vars set` keeps them.
  const auto state = nlohmann::json::parse(files.text(path_in(prefix, "conda-meta/state")), nullptr, false);
  if (state.is_object() && state.contains("env_vars")) {
    for (const auto& item : state["env_vars"].items()) {
      if (item.value().is_string()) variables.values[item.key()] = item.value();
    }
  }
  std::string unfollowed;
  for (const auto& script : files.glob(path_in(prefix, "etc/conda/activate.d"), "*.sh")) {
    if (!follow_script(files.text(script, largest_script_bytes), variables)) unfollowed = script;
  }
  return unfollowed;
}

}  // namespace gpuready
