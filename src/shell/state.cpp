#include "shell/state.hpp"

#include <algorithm>

namespace gpuready {
namespace {

// What both start and end with is kept. In a list, that is cut at its colons.
std::string merged_text(const std::string& one, const std::string& other) {
  if (one == other) return one;
  const auto shorter = std::min(one.size(), other.size());
  auto start = static_cast<std::size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
  const auto is_cut_at = [](const std::string& text, std::size_t place) {
    return place == 0 || place == text.size() || text[place] == ':' || text[place] == differing_mark ||
           text[place - 1] == ':' || text[place - 1] == differing_mark;
  };
  while (!is_cut_at(one, start) || !is_cut_at(other, start)) --start;
  std::size_t end = 0;
  while (end < shorter - start && one[one.size() - 1 - end] == other[other.size() - 1 - end]) ++end;
  while (!is_cut_at(one, one.size() - end) || !is_cut_at(other, other.size() - end)) --end;
  auto text = one.substr(0, start) + differing_mark + one.substr(one.size() - end);
  const auto are_marks = [](char left, char right) { return left == differing_mark && right == differing_mark; };
  text.erase(std::ranges::unique(text, are_marks).begin(), text.end());
  return text;
}

ShellVariable merged_variable(ShellVariable one, const ShellVariable& other) {
  if (one == other) return one;
  const bool are_alike = one.items.size() == other.items.size();
  if (are_alike) {
    std::ranges::transform(one.items, other.items, one.items.begin(), merged_text);
  } else {
    one.items = {std::string(1, differing_mark)};
  }
  one.has_known_shape = are_alike && one.has_known_shape && other.has_known_shape;
  one.may_be_unexported = one.may_be_unexported || other.may_be_unexported || one.is_exported != other.is_exported;
  one.is_exported = one.is_exported || other.is_exported;
  one.is_temporary = one.is_temporary && other.is_temporary;
  one.is_opaque = one.is_opaque || other.is_opaque;
  return one;
}

// `absent` stands for an entry that only one of them has.
template <class Value, class Merge>
void merge_maps(std::map<std::string, Value>& one, std::map<std::string, Value>& other, const Value& absent,
                Merge merge) {
  for (const auto& [name, value] : other) one.try_emplace(name, absent);
  for (auto& [name, value] : one) value = merge(std::move(value), other.try_emplace(name, absent).first->second);
}

}  // namespace

std::string known_entries(std::string_view path) {
  if (is_known(path)) return std::string(path);
  Strings entries;
  for (const auto entry : words(path, ":\x1e")) {
    if (is_known(entry)) entries.emplace_back(entry);
  }
  return join(entries, ":");
}

std::map<std::string, std::string> ShellState::exported() const {
  std::map<std::string, std::string> values;
  for (const auto& [name, variable] : variables) {
    if (variable.is_exported && variable.items.size() == 1)
      values.emplace_hint(values.end(), name,
                          variable.may_be_unexported ? std::string(1, differing_mark) : variable.items.front());
  }
  return values;
}

void ShellState::export_changes(const std::map<std::string, std::string>& earlier,
                                const std::map<std::string, std::string>& now) {
  for (const auto& [name, value] : earlier) {
    if (!now.contains(name)) variables[name] = {};
  }
  for (const auto& [name, value] : now) {
    const auto old = earlier.find(name);
    if (old == earlier.end() || old->second != value) variables[name] = {.items = {value}, .is_exported = true};
  }
}

ShellState ShellState::inherited() const {
  ShellState fresh{.variables = variables, .functions = functions};
  for (auto& [name, variable] : fresh.variables) {
    if (!variable.is_exported) variable = {};
    if (variable.may_be_unexported) variable = ShellVariable::anything();
  }
  std::erase_if(fresh.functions, [](const auto& entry) { return !entry.second.is_exported; });
  return fresh;
}

void ShellState::merge(ShellState other) {
  if (other.has_ended) return;
  if (has_ended) {
    *this = std::move(other);
    return;
  }
  merge_maps(variables, other.variables, ShellVariable{.has_known_shape = false}, merged_variable);
  merge_maps(functions, other.functions, {},
             [](const ShellFunction& one, const ShellFunction& two) { return one == two ? one : ShellFunction{}; });
  using Hidden = std::optional<ShellVariable>;
  for (std::size_t level = 0; level < std::min(hidden.size(), other.hidden.size()); ++level) {
    merge_maps(
        hidden[level], other.hidden[level], Hidden(ShellVariable::anything()),
        [](const Hidden& one, const Hidden& two) { return one == two ? one : Hidden(ShellVariable::anything()); });
  }
  arguments = merged_variable(arguments, other.arguments);
  std::erase_if(options, [&](char option) { return !other.options.contains(option); });
  if (status != other.status) {
    const auto is_fine = [](Exit one) { return one == Exit::success || one == Exit::likely_success; };
    status = is_fine(status) && is_fine(other.status) ? Exit::likely_success : Exit::unknown;
  }
  if (output != other.output) output = unknown_text;
}

ShellState state_with(const std::map<std::string, std::string>& exported) {
  ShellState state;
  state.export_changes({}, exported);
  return state;
}

}  // namespace gpuready
