#include "probes/software/script/modules.hpp"

#include <unistd.h>

#include "base/lists.hpp"
#include "base/process.hpp"

namespace gpuready {
namespace {

// The script's words reach it only as arguments.
constexpr const char* shell_program = R"(
declare -F module >/dev/null || module() {
  local code status
  code=$("${LMOD_CMD:-$MODULES_CMD}" bash "$@")
  status=$?
  eval "$code" && return $status
}
module "$@" >&2
status=$?
declare -F conda >/dev/null && printf 'has conda=1\0'
/usr/bin/env -0
exit $status
)";

// Where the script has changed a search path too, entries are added and removed around its own.
std::string merged(std::string_view own, std::string_view old_value, std::string_view new_value) {
  const auto were = words(old_value, ":");
  const auto are = words(new_value, ":");
  Strings entries;
  const auto is_old = [&](std::string_view entry) { return contains(were, entry); };
  const auto first_old = std::ranges::find_if(are, is_old);
  entries.assign(are.begin(), first_old);
  append(entries, filtered(words(own, ":"), [&](auto entry) { return contains(are, entry) || !is_old(entry); }));
  append(entries, filtered(std::vector(first_old, are.end()), std::not_fn(is_old)));
  return join(entries, ":");
}

}  // namespace

Variables all_variables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry)
    variables.values.emplace(before(*entry, "="), after(*entry, "="));
  return variables;
}

bool ModuleSystem::exists() const {
  return variables_.has("BASH_FUNC_module%%") || variables_.has("BASH_FUNC_module()") || variables_.has("LMOD_CMD") ||
         variables_.has("MODULES_CMD");
}

std::optional<ModuleOutcome> ModuleSystem::run(const Strings& arguments, Variables& script) {
  Invocation invocation{.command = {"/bin/bash", "--norc", "-c", shell_program, "gpuready"}};
  append(invocation.command, arguments);
  for (const auto& [name, value] : all_variables().values) invocation.variables[name] = std::nullopt;
  for (const auto& [name, value] : variables_.values) invocation.variables[name] = value;
  const auto completion = run_program(invocation);
  if (!completion || completion->output.empty() || completion->status >= 126) return std::nullopt;
  Variables now;
  for (const auto entry : split(completion->output, '\0')) now.values.emplace(before(entry, "="), after(entry, "="));
  has_conda_ = now.values.erase("has conda") > 0 || has_conda_;
  now.values.erase("");
  for (const auto& [name, value] : variables_.values) {
    if (!now.has(name)) now.values[name];
  }
  for (const auto& [name, value] : now.values) {
    if (value == variables_[name] || name == "PWD") continue;
    const bool is_shared = name.ends_with("PATH") && script[name] != variables_[name];
    script.values[name] = is_shared ? merged(script[name], variables_[name], value) : value;
    if (script[name].empty()) script.values.erase(name);
  }
  std::erase_if(now.values, [&](const auto& pair) { return pair.second.empty() && !variables_[pair.first].empty(); });
  variables_ = std::move(now);
  Strings message;
  append(message, words(before(before(completion->errors, "Please check"), "It is also").substr(0, 400)));
  // Environment Modules before 4.5 reports a failure only in words.
  return ModuleOutcome{completion->status == 0 && !completion->errors.contains("ERROR:"), join(message, " ")};
}

}  // namespace gpuready
