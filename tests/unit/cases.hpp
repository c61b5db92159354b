// Cases made by hand, for the rules.
#pragma once

#include "base/lists.hpp"
#include "judge/catalogue.hpp"
#include "judge/report.hpp"
#include "model/code_fit.hpp"
#include "test.hpp"

namespace gpuready {

inline Version version(std::string_view text) { return Version::parse(text).value(); }

// One part, from "sm_80,compute_80".
inline CodeGroup part(std::string_view targets, int isa = 80, std::uint64_t bytes = 1000) {
  CodeGroup group{.parts = 1, .bytes = bytes};
  for (const auto target : words(targets, ", ")) {
    auto& entry = group.entries.emplace_back(parse_architecture(target).value());
    if (entry.kind == CodeKind::ptx) entry.isa = isa;
  }
  std::ranges::sort(group.entries);
  return group;
}

inline Package framework(const std::string& name, const std::string& release, std::string_view cuda,
                         std::vector<CodeGroup> groups) {
  return {.name = name,
          .distribution = name,
          .version = release,
          .location = "/env/lib/" + name,
          .role = Role::framework,
          .backend = backend::cuda,
          .cuda = Version::parse(cuda),
          .machine = "x86_64",
          .files = {{.path = "/env/lib/libkernels.so", .code = {.groups = std::move(groups)}}}};
}

inline Case with_packages(std::vector<Package> packages, std::string_view python = "3.11") {
  const Environment environment{.kind = EnvironmentKind::venv,
                                .name = "env",
                                .prefix = "/env",
                                .python = "/env/bin/python",
                                .python_version = version(python),
                                .typed_name = "python",
                                .has_pip = true};
  Case seen;
  seen.launch().software = {
      .targets = {{.target = "env", .environment = environment, .packages = std::move(packages)}}};
  seen.node.host = HostFacts{.name = "login01", .machine = "x86_64", .glibc = version("2.28")};
  return seen;
}

inline Environment& environment_of(Case& seen) { return *seen.launch().software->targets.front().environment; }

// Also holds every finding to what the design promises of it.
inline Report verdict(Case seen, Strings gpus = {}, std::string_view driver = "") {
  seen.question = {.gpus = std::move(gpus), .driver = Version::parse(driver)};
  auto report = judge(seen);
  for (const auto& finding : report.findings) {
    INFO(finding.code.text() << ": " << finding.summary);
    CHECK(contains(all_pages(), finding.code.text(), &Page::code));
    CHECK((finding.status < Status::warn || !finding.fixes.empty()));
    CHECK(!finding.summary.contains("{}"));
  }
  return report;
}

// The codes of all that is not a pass.
inline Strings problems(const Report& report) {
  return mapped(filtered(report.findings, [](const Finding& finding) { return finding.status != Status::pass; }),
                [](const Finding& finding) { return finding.code.name(); });
}

inline std::string all_text(const Finding& finding) {
  return finding.summary + "\n" + join(finding.evidence, "\n") + "\n" + join(mapped(finding.fixes, &Fix::text), "\n");
}

}  // namespace gpuready
