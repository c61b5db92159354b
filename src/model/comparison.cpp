#include "model/comparison.hpp"

#include "base/lists.hpp"
#include "model/records.hpp"

namespace gpuready {
namespace {

std::string outcome_of(const std::vector<StatedFinding>& findings) {
  for (const auto* status : {"fail", "warn", "not_checked"}) {
    // Against no GPU in particular a CPU-only build is "not checked", and still what an instructor is looking for.
    const auto* cpu_only = find_by(findings, "cpu-only-build", &StatedFinding::code);
    const auto* worst = cpu_only != nullptr && cpu_only->status == status
                            ? cpu_only
                            : find_by(findings, status, &StatedFinding::status);
    if (worst == nullptr) continue;
    if (worst == cpu_only) return "CPU-only " + worst->subject;
    if (worst->code == "package-shadowed") return formatted("hidden by {}", before(worst->summary, " "));
    if (worst->code == "arch-not-built") return worst->subject + " without code for the GPU";
    if (worst->code == "driver-too-old") return worst->subject + " too new for the driver";
    return formatted("{} ({})",
                     worst->status == "fail"   ? "failing"
                     : worst->status == "warn" ? "warned"
                                               : "not checked",
                     worst->code);
  }
  return contains(findings, "no-gpu-software", &StatedFinding::code) ? "without GPU software" : "ready";
}

}  // namespace

void Comparison::add(std::size_t index, const Document& report) {
  const auto& record = report.record.value();
  const auto& node = record.node;
  std::map<std::string, std::string> traits{{"system", node.system},   {"kernel", node.kernel},
                                            {"machine", node.machine}, {"glibc", node.glibc.value_or(Version()).text()},
                                            {"CPU", node.cpu_model},   {"GPUs", gpus_text(node)}};
  if (const auto drivers = drivers_text(node); !drivers.empty()) traits["driver"] = drivers;
  if (!record.modules.empty()) traits["modules"] = join(record.modules, ":");
  for (const auto& [name, version] : record.software) traits.try_emplace(name, version);
  for (const auto& [name, value] : record.variables) traits["$" + name] = value;
  std::set<std::string> problems;
  for (const auto& finding : report.findings.value()) {
    if (finding.status != "pass") problems.insert(finding.status + " " + finding.code);
  }
  traits["verdict"] = problems.empty() ? "pass" : join({problems.begin(), problems.end()}, ", ");
  for (auto& [trait, value] : traits) traits_[trait][std::move(value)].push_back(index);
  outcomes_[outcome_of(*report.findings)].push_back(index);
  added_.push_back(index);
}

std::vector<Variant> Comparison::variants_of(const Holders& holders) const {
  std::vector<Variant> variants;
  std::vector<bool> has_it(names.size());
  for (const auto& [value, reports] : holders) {
    variants.push_back({value, reports});
    for (const auto index : reports) has_it[index] = true;
  }
  if (auto rest = filtered(added_, [&](std::size_t index) { return !has_it[index]; }); !rest.empty())
    variants.push_back({.reports = std::move(rest)});
  for (auto& variant : variants) std::ranges::sort(variant.reports);
  std::ranges::sort(variants, {}, [](const Variant& variant) {
    return std::pair(-std::ssize(variant.reports), variant.reports.front());
  });
  return variants;
}

std::vector<Difference> Comparison::differences() const {
  std::vector<Difference> found;
  for (const auto& [trait, holders] : traits_) {
    if (holders.size() == 1 && holders.begin()->second.size() == size()) continue;
    auto variants = variants_of(holders);
    // Among many users, a variable that each has set in their own way sets nobody apart.
    if (size() > 2 && trait.starts_with('$') && variants.front().reports.size() * 2 <= size()) continue;
    found.push_back({trait, std::move(variants)});
  }
  std::ranges::stable_sort(found, {}, [](const Difference& one) {
    const auto foremost = words("verdict GPUs driver torch tensorflow jax python");
    return std::pair(std::ranges::find(foremost, one.trait) - foremost.begin(), one.trait.starts_with('$'));
  });
  return found;
}

std::string Comparison::names_of(const Variant& variant, std::size_t most) const {
  return listed(mapped(variant.reports, [&](std::size_t index) { return names[index]; }), most);
}

std::string change_text(const Difference& difference) {
  const auto& was = difference.variants.at(0).value;
  const auto& now = difference.variants.at(1).value;
  if (!was || !now || (difference.trait != "modules" && !difference.trait.ends_with("PATH")))
    return formatted("{} -> {}", was.value_or("(none)"), now.value_or("(none)"));
  Strings changes;
  for (const auto& [word, own, other] : {std::tuple("gained", &*now, &*was), std::tuple("lost", &*was, &*now)}) {
    const auto others = split(*other, ':');
    const std::set<std::string_view> known(others.begin(), others.end());
    Strings entries;
    append(entries, filtered(split(*own, ':'), [&](auto entry) { return !known.contains(entry); }));
    if (!entries.empty()) changes.push_back(formatted("{} {}", word, listed(entries)));
  }
  return changes.empty() ? "the same entries in another order" : join(changes, "; ");
}

}  // namespace gpuready
