#include "render/redaction.hpp"

#include <utility>

#include "base/lists.hpp"
#include "facts/shapes.hpp"

namespace gpuready {
namespace {

class Redactor {
 public:
  explicit Redactor(const PrivateNames& names) {
    for (const auto& [list, stand_in] :
         {std::pair(&names.homes, "/home/USER"), std::pair(&names.hosts, "HOST"), std::pair(&names.users, "USER")}) {
      for (const auto& name : *list) {
        // These name nobody, and are words of the report itself.
        if (name.size() > 1 &&
            !is_among(name, "root nobody localhost user test admin login node job gpu cpu cuda python torch jax"))
          replacements_.emplace_back(lower(name), stand_in);
      }
    }
    std::ranges::stable_sort(replacements_, std::greater{}, [](const auto& pair) { return pair.first.size(); });
  }

  template <class T>
  void operator()(T& value) const {
    if constexpr (std::same_as<T, std::string>) {
      value = cleaned(value);
    } else if constexpr (IsOptional<T>) {
      if (value) (*this)(*value);
    } else if constexpr (IsVector<T>) {
      for (auto& item : value) (*this)(item);
    } else if constexpr (IsMap<T>) {
      for (auto& [key, item] : value) (*this)(item);
    } else if constexpr (!std::is_scalar_v<T> && !IsSpelled<T>) {
      value.fields([&](std::string_view /*names*/, auto&... fields) { ((*this)(fields), ...); });
    }
  }

 private:
  [[nodiscard]] std::string cleaned(const std::string& text) const {
    const auto folded = lower(text);
    const auto is_letter = [&](std::size_t place) {
      return place < folded.size() && std::isalpha(static_cast<unsigned char>(folded[place])) != 0;
    };
    std::string result;
    for (std::size_t place = 0; place < text.size();) {
      const auto rest = std::string_view(folded).substr(place);
      const auto found = std::ranges::find_if(replacements_, [&](const auto& pair) {
        return rest.starts_with(pair.first) && !(is_letter(place) && is_letter(place - 1)) &&
               !is_letter(place + pair.first.size());
      });
      if (found != replacements_.end()) {
        result += found->second;
        place += found->first.size();
      } else if (rest.starts_with("/home/")) {
        // Someone else's.
        result += "/home/USER";
        place += std::min(rest.find_first_of("/: '\",", 6), rest.size());
      } else {
        result += text[place++];
      }
    }
    return result;
  }

  std::vector<std::pair<std::string, std::string>> replacements_;
};

}  // namespace

void redact(const PrivateNames& names, Snapshot& snapshot, Report& report) {
  const Redactor clean(names);
  if (snapshot.cluster && *snapshot.cluster) {
    for (auto& group : snapshot.cluster->value->groups) group.names.clear();
  }
  clean(snapshot);
  if (snapshot.node.host) snapshot.node.host->name = "HOST";
  for (auto& column : report.columns) clean(column.package);
  for (auto& offer : report.targets.offers) {
    for (const auto& [package, cell] : std::exchange(offer.cells, {})) {
      auto name = package;
      clean(name);
      offer.cells[name] = cell;
    }
  }
  for (auto& finding : report.findings) {
    clean(finding.subject);
    clean(finding.summary);
    clean(finding.evidence);
    for (auto& fix : finding.fixes) clean(fix.text);
  }
}

}  // namespace gpuready
