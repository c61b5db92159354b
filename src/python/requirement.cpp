#include "python/requirement.hpp"

#include <algorithm>

namespace gpuready {
namespace {

std::pair<std::string_view, std::string_view> split_operator(std::string_view specifier) {
  const auto length = std::min(specifier.find_first_not_of("<>=!~"), specifier.size());
  return {specifier.substr(0, length), specifier.substr(length)};
}

bool starts_with_release(const Version& version, std::string_view release) {
  return (version.text() + ".0.0.").starts_with(std::string(release) + ".");
}

// As in 1.0rc1 and 1.0.post2. A local part, such as +cu124, is none.
bool has_suffix(std::string_view text) {
  return before(text, "+").find_first_not_of("0123456789.*") != std::string_view::npos;
}

bool satisfies(std::string_view installed, std::string_view specifier) {
  const auto [operation, text] = split_operator(specifier);
  const auto version = Version::parse(installed);
  const auto bound = Version::parse(text);
  if (!version || !bound || installed.contains('!') || text.contains('!')) return true;
  if (text.ends_with(".*")) return starts_with_release(*version, bound->text()) == (operation == "==");
  // Only the suffixes could tell these apart.
  if (*version == *bound && (has_suffix(installed) || has_suffix(text) || text.contains('+'))) return true;
  if (operation == "==" || operation == "===") return *version == *bound;
  if (operation == "!=") return *version != *bound;
  if (operation == "~=")
    return *version >= *bound && starts_with_release(*version, bound->text().substr(0, bound->text().rfind('.')));
  if (operation == "<") return *version < *bound;
  if (operation == "<=") return *version <= *bound;
  return operation == ">" ? *version > *bound : *version >= *bound;
}

// One comparison of a marker, such as: python_version < "3.11"
bool holds(std::string_view comparison, const Version& python) {
  const auto parts = words(comparison, "\"'");
  if (parts.size() < 2) return false;
  const auto variable = trim(parts[0].substr(0, parts[0].find_first_of("<>=!~")));
  const std::string operation(trim(after(parts[0], variable)));
  if (is_among(variable, "python_version python_full_version"))
    return !operation.empty() && satisfies(python.major_minor().text(), operation + std::string(parts[1]));
  const bool is_known = is_among(
      variable,
      "sys_platform platform_system platform_machine os_name implementation_name platform_python_implementation");
  return is_known && is_among(operation, "== !=") &&
         is_among(lower(parts[1]), "linux posix cpython x86_64 aarch64") == (operation == "==");
}

// `or` binds last, then `and`.
bool marker_holds(std::string_view marker, const Version& python) {
  marker = trim(marker);
  for (const std::string_view joint : {" or ", " and "}) {
    int depth = 0;
    for (std::size_t place = 0; place < marker.size(); ++place) {
      depth += static_cast<int>(marker[place] == '(') - static_cast<int>(marker[place] == ')');
      if (depth != 0 || !marker.substr(place).starts_with(joint)) continue;
      const bool first = marker_holds(marker.substr(0, place), python);
      return first == (joint == " or ") ? first : marker_holds(marker.substr(place + joint.size()), python);
    }
  }
  return marker.starts_with('(') && marker.ends_with(')') ? marker_holds(marker.substr(1, marker.size() - 2), python)
                                                          : holds(marker, python);
}

}  // namespace

std::string canonical_name(std::string_view name) {
  Strings parts;
  for (const auto part : words(name, "-_.")) parts.push_back(lower(part));
  return join(parts, "-");
}

bool Requirement::allows(std::string_view version) const {
  return std::ranges::all_of(words(specifiers, ","), [&](auto one) { return satisfies(version, one); });
}

std::optional<Version> Requirement::floor() const {
  for (const auto specifier : words(specifiers, ",")) {
    const auto [operation, text] = split_operator(specifier);
    if (operation == "==" || operation == ">=" || operation == "~=") return Version::parse(text);
  }
  return std::nullopt;
}

std::vector<Requirement> requirements_in(std::string_view metadata) {
  constexpr std::string_view key = "Requires-Dist:";
  std::vector<Requirement> requirements;
  // The description follows the first empty line.
  for (const auto line : split(before(before(metadata, "\n\n"), "\n\r\n"), '\n')) {
    if (!line.starts_with(key)) continue;
    const auto text = trim(before(line.substr(key.size()), ";"));
    const auto name = text.substr(0, text.find_first_of(" [(<>=!~@"));
    std::string specifiers(text.contains(']') ? after(text, "]") : text.substr(name.size()));
    std::erase_if(specifiers, [](char letter) { return letter == ' ' || letter == '(' || letter == ')'; });
    requirements.push_back({.name = canonical_name(name),
                            .specifiers = specifiers.starts_with('@') ? "" : specifiers,
                            .is_conditional = line.contains(';'),
                            .is_extra = after(line, ";").contains("extra"),
                            .marker = std::string(trim(after(line, ";")))});
  }
  return requirements;
}

bool Requirement::applies(const Version& python) const {
  constexpr std::size_t longest_marker = 1000;
  return marker.empty() || (!is_extra && marker.size() <= longest_marker && marker_holds(marker, python));
}

}  // namespace gpuready
