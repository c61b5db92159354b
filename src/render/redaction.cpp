#include "render/redaction.hpp"

#include <utility>

#include "base/lists.hpp"
#include "base/secrets.hpp"
#include "facts/shapes.hpp"

namespace gpuready {
namespace {

using Change = std::function<std::string(const std::string&)>;

template <class T>
void change_texts(T& value, const Change& change) {
  if constexpr (std::same_as<T, std::string>) {
    value = change(value);
  } else if constexpr (std::same_as<T, Tree>) {
    if (value.kind == TreeKind::text) value.value = change(value.value);
    change_texts(value.items, change);
  } else if constexpr (IsOptional<T>) {
    if (value) change_texts(*value, change);
  } else if constexpr (IsVector<T>) {
    for (auto& item : value) change_texts(item, change);
  } else if constexpr (IsMap<T>) {
    for (auto& [key, item] : value) change_texts(item, change);
  } else if constexpr (!std::is_scalar_v<T> && !IsSpelled<T>) {
    value.fields([&](std::string_view /*names*/, auto&... fields) { (change_texts(fields, change), ...); });
  }
}

// All but the fixes.
void change_report(Report& report, const Change& change) {
  for (auto& column : report.columns) change_texts(column.package, change);
  for (auto& offer : report.destination.offers) {
    for (const auto& [package, cell] : std::exchange(offer.cells, {})) offer.cells[change(package)] = cell;
  }
  for (auto& finding : report.findings) {
    change_texts(finding.subject, change);
    change_texts(finding.summary, change);
    change_texts(finding.evidence, change);
  }
}

bool is_letter(char letter) { return std::isalpha(static_cast<unsigned char>(letter)) != 0; }
bool is_in_name(char letter) { return is_letter(letter) || is_digit(letter) || letter == '_' || letter == '-'; }

class Redactor {
 public:
  explicit Redactor(const PrivateNames& names) : support_(names.support) {
    for (const auto& home : names.homes) add(home, "/home/USER", "${HOME}");
    for (const auto& host : names.hosts) add(host, "HOST", "");
    for (const auto& user : names.users) {
      const bool is_variable = user == names.users.front();
      add(user, "USER", is_variable ? "${USER}" : "");
      // A directory's accounts are "name@domain" or "DOMAIN\name", and their folders have only the name.
      if (user.contains('@')) add(before(user, "@"), "USER", is_variable ? "${USER%@*}" : "");
      if (user.contains('\\')) add(after(user, "\\"), "USER", "");
    }
    std::ranges::stable_sort(names_, std::greater{}, [](const Name& name) { return name.text.size(); });
  }

  // In a command the shell's own variables stand in, so that it can still be pasted.
  [[nodiscard]] std::string cleaned(const std::string& text, bool is_command = false) const {
    const auto folded = lower(text);
    std::string result;
    bool is_quoted = false;
    for (std::size_t place = 0; place < text.size();) {
      const auto rest = std::string_view(text).substr(place);
      const auto* name = find_by(names_, true, [&](const Name& one) { return one.stands_at(folded, place); });
      const auto address =
          place > 0 && (is_in_name(text[place - 1]) || text[place - 1] == '.') ? 0 : address_length(rest);
      std::size_t length = 1;
      if (!support_.empty() && rest.starts_with(support_)) {
        result += rest.substr(0, length = support_.size());
      } else if (address > 0 && (name == nullptr || name->text.size() < address)) {
        result += "USER@DOMAIN";
        length = address;
      } else if (name != nullptr) {
        result += !is_command || name->variable.empty()
                      ? name->stand_in
                      : formatted("{0}\"{1}\"{0}", is_quoted ? "'" : "", name->variable);
        length = name->text.size();
      } else if (rest.starts_with("/home/")) {
        // Someone else's.
        result += "/home/USER";
        length = std::min(rest.find_first_of("/: '\",", 6), rest.size());
      } else {
        is_quoted = is_quoted != (rest[0] == '\'');
        result += rest[0];
      }
      place += length;
    }
    return result;
  }

 private:
  struct Name {
    std::string text;
    std::string stand_in;
    std::string variable;
    // It could be a part of "sm_50", "cu128" or a command, and so counts only as the name of a folder or a host.
    bool is_common = false;

    [[nodiscard]] bool stands_at(std::string_view folded, std::size_t place) const {
      if (!folded.substr(place).starts_with(text)) return false;
      const char previous = place == 0 ? ' ' : folded[place - 1];
      const char next = place + text.size() == folded.size() ? ' ' : folded[place + text.size()];
      if (!is_common) return !(is_letter(previous) && is_letter(text.front())) && !is_letter(next);
      return !is_in_name(next) && !is_in_name(previous) &&
             (stand_in == "HOST" || previous == '~' || next == '@' || folded == text ||
              (previous == '/' && !is_installed_folder()));
    }

    [[nodiscard]] bool is_installed_folder() const {
      return is_among(text, "bin lib usr opt etc dev tmp whl pip conda numpy nvidia");
    }
  };

  void add(std::string_view name, const char* stand_in, const char* variable) {
    // These name nobody, and are words of the report itself.
    if (name.size() < 2 ||
        is_among(name, "root nobody localhost user test admin login node job gpu cpu cuda python torch jax"))
      return;
    const bool is_common =
        name.size() <= 3 || is_among(name, "conda numpy nvidia export module install force index driver train");
    names_.push_back({lower(name), stand_in, variable, is_common && !name.starts_with('/')});
  }

  // Of the "name@example.edu" that the text starts with, or 0.
  static std::size_t address_length(std::string_view text) {
    const auto is_in_address = [](char letter) { return is_in_name(letter) || letter == '.' || letter == '+'; };
    const std::string_view name(text.begin(), std::ranges::find_if_not(text, is_in_address));
    if (name.empty() || name == "git" || !text.substr(name.size()).starts_with('@')) return 0;
    const auto rest = text.substr(name.size() + 1);
    std::string_view domain(rest.begin(), std::ranges::find_if_not(rest, is_in_address));
    if (domain.ends_with('.')) domain.remove_suffix(1);
    const auto ending = domain.substr(domain.rfind('.') + 1);
    return domain.contains('.') && ending.size() > 1 && std::ranges::all_of(ending, is_letter)
               ? name.size() + 1 + domain.size()
               : 0;
  }

  std::vector<Name> names_;
  std::string support_;
};

}  // namespace

void redact(const PrivateNames& names, Case& seen, Report& report) {
  const Redactor redactor(names);
  const Change clean = [&](const std::string& text) { return redactor.cleaned(text); };
  if (seen.cluster && *seen.cluster) {
    for (auto& group : seen.cluster->value->groups) group.names.clear();
  }
  change_texts(seen, clean);
  if (seen.node.host) seen.node.host->name = "HOST";
  change_report(report, clean);
  for (auto& finding : report.findings) {
    for (auto& fix : finding.fixes) fix.text = redactor.cleaned(fix.text, fix.is_command());
  }
}

void mask_secrets(Report& report) {
  change_report(report, without_secrets);
  for (auto& finding : report.findings) {
    for (auto& fix : finding.fixes) {
      auto masked = without_secrets(fix.text);
      if (masked == fix.text) continue;
      fix = {fix.is_command() ? FixKind::advice : fix.kind, std::move(masked), fix.line};
      add_once(finding.evidence, formatted("In the fix, put your own secret back in place of {}.", secret_mask));
    }
  }
}

void mask_secrets(Case& seen) {
  // None of these is shown, or holds anything of the user's, and they can be large.
  auto kept = std::tuple(std::exchange(seen.profile, {}), std::exchange(seen.cluster, {}));
  if (seen.script) seen.script->text.reset();
  change_texts(seen, without_secrets);
  std::tie(seen.profile, seen.cluster) = std::move(kept);
}

}  // namespace gpuready
