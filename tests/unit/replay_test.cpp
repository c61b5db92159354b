// Each report in tests/fixtures/reports is judged again from its own facts.
#include "base/files.hpp"
#include "cases.hpp"
#include "facts/json_codec.hpp"
#include "judge/rules.hpp"

namespace gpuready {
namespace {

std::string verdict_text(const Finding& one) {
  return formatted("{} {} {} {}", enum_name(one.status), one.code, enum_name(one.owner), one.subject);
}

// A report does not keep a script's text, so what was said of that cannot be said again.
Strings verdicts_on(const Case& seen, const Findings& findings) {
  return mapped(
      filtered(findings,
               [&](const Finding& one) { return !seen.script || before(one.subject, ":") != seen.script->path; }),
      verdict_text);
}

TEST_CASE("saved reports get the verdicts that they hold") {
  const auto paths = Files().glob(SOURCE_FOLDER "/tests/fixtures/reports", "*.json");
  REQUIRE(!paths.empty());
  for (const auto& path : paths) {
    INFO(path);
    const auto saved = parse_json(Files().text(path));
    Case seen;
    take_tree(*saved.find("facts"), seen);
    std::vector<StatedFinding> stated;
    take_tree(*saved.find("findings"), stated);
    CHECK(verdicts_on(seen, judge(seen).findings) == verdicts_on(seen, mapped(stated, finding_of)));
  }
}

}  // namespace

}  // namespace gpuready
