// Each report in tests/fixtures/reports is judged again from its own facts.
#include <filesystem>

#include "cases.hpp"
#include "facts/json_reader.hpp"

namespace gpuready {
namespace {

Question question_in(const nlohmann::json& asked) {
  Question question;
  take_json<Numbers::any>(asked.at("gpus"), question.gpus, "gpus");
  take_json<Numbers::any>(asked.at("partitions"), question.partitions, "partitions");
  take_json<Numbers::any>(asked.at("driver"), question.driver, "driver");
  take_json<Numbers::any>(asked.at("require"), question.require, "require");
  return question;
}

TEST_CASE("saved reports get the verdicts that they hold") {
  int reports = 0;
  for (const auto& entry : std::filesystem::directory_iterator(SOURCE_FOLDER "/tests/fixtures/reports")) {
    INFO(entry.path().string());
    const auto saved = nlohmann::json::parse(std::ifstream(entry.path()));
    Snapshot snapshot;
    take_json<Numbers::any>(saved.at("facts"), snapshot, "facts");
    const auto verdicts =
        mapped(judge(snapshot, question_in(saved.at("facts").at("question"))).findings, [](const Finding& one) {
          return formatted("{} {} {} {}", enum_name(one.status), one.code, enum_name(one.owner), one.subject);
        });
    Strings expected;
    for (const auto& one : saved.at("findings")) {
      const auto text = [&](const char* key) { return one.at(key).get<std::string>(); };
      expected.push_back(formatted("{} {} {} {}", text("status"), text("code"), text("owner"), text("subject")));
    }
    CHECK(verdicts == expected);
    ++reports;
  }
  CHECK(reports > 0);
}

}  // namespace
}  // namespace gpuready
