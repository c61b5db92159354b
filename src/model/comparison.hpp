// What differs between saved reports.
#pragma once

#include "facts/record.hpp"

namespace gpuready {

struct Variant {
  // Unset where a report has no such thing.
  std::optional<std::string> value;
  // Indices of the reports, ascending.
  std::vector<std::size_t> reports;
};

struct Difference {
  // "driver", "torch", "$LD_LIBRARY_PATH".
  std::string trait;
  // The most common first. Of two reports, the first's comes first.
  std::vector<Variant> variants;
};

class Comparison {
 public:
  // How each report is called.
  explicit Comparison(Strings report_names) : names(std::move(report_names)) {}

  // In any order. Only what sets it apart is kept of it.
  void add(std::size_t index, const Document& report);
  [[nodiscard]] std::vector<Difference> differences() const;
  // "ready", "CPU-only torch": what stands first in each report's way.
  [[nodiscard]] std::vector<Variant> outcomes() const { return variants_of(outcomes_); }
  [[nodiscard]] std::size_t size() const { return added_.size(); }
  // "a.json, b.json and 3 more".
  [[nodiscard]] std::string names_of(const Variant& variant, std::size_t most = 6) const;

  Strings names;

 private:
  using Holders = std::map<std::string, std::vector<std::size_t>>;
  [[nodiscard]] std::vector<Variant> variants_of(const Holders& holders) const;

  std::vector<std::size_t> added_;
  std::map<std::string, Holders> traits_;
  Holders outcomes_;
};

// For two search paths, the entries that came and went.
std::string change_text(const Difference& difference);

}  // namespace gpuready
