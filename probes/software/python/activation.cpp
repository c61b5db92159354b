#include "probes/software/python/activation.hpp"

#include <nlohmann/json.hpp>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "script/shell.hpp"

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

// Each branch of a condition is taken, since most only test for the folder that they add.
class Activation {
 public:
  Activation(Files& files, Variables& variables) : files_(&files), variables_(&variables), seen_(variables) {}

  // False if the search path may change in a way that cannot be worked out.
  bool follow(const std::string& path, int depth = 0) {
    bool followed = true;
    for (const auto& command : parse_shell(files_->text(path, largest_script_bytes)).commands) {
      const auto name = command.name();
      const auto arguments = std::span(command.words).subspan(command.words.empty() ? 0 : 1);
      if (name.empty() || name == "export") {
        for (const auto& word : name.empty() ? std::span(command.assignments) : arguments)
          followed = assign(word.text) && followed;
      } else if (name == "unset" && !command.is_conditional && command.function.empty()) {
        for (const auto& word : arguments) {
          variables_->values.erase(word.text);
          seen_.values.erase(word.text);
        }
      } else if (is_among(name, "source .") && !arguments.empty()) {
        const auto other = expand_variables(arguments.front().text, seen_);
        followed =
            other && other->starts_with('/') && depth < 2 && ++sourced_ < 16 && follow(*other, depth + 1) && followed;
      } else if (is_among(name, "module ml")) {
        followed = false;
      }
    }
    return followed;
  }

 private:
  bool assign(std::string_view assignment) {
    if (!assignment.contains('=')) return true;
    const std::string name(before(assignment, "="));
    auto value = expand_variables(after(assignment, "="), seen_);
    if (value) std::ranges::replace(*value, plain_dollar, '$');
    seen_.values[name] = value.value_or("\n");
    if (value && is_among(name, "LD_LIBRARY_PATH PYTHONPATH PYTHONNOUSERSITE XLA_FLAGS CUDA_HOME CUDA_PATH CC"))
      variables_->values[name] = *value;
    return value || name != "LD_LIBRARY_PATH";
  }

  Files* files_;
  Variables* variables_;
  // With the scripts' own variables. A newline marks a value that is unknown.
  Variables seen_;
  int sourced_ = 0;
};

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
    if (!Activation(files, variables).follow(script)) unfollowed = script;
  }
  return unfollowed;
}

}  // namespace gpuready
