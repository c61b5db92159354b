#include "base/secrets.hpp"

#include <random>

#include "probes/slurm/model/job_signal.hpp"
#include "python/call.hpp"
#include "test.hpp"

namespace gpuready {
namespace {

// Each has one place for a secret.
constexpr std::array settings{"#SBATCH --export=ALL,HF_TOKEN={},A=b",
                              "export AWS_SECRET_ACCESS_KEY='{}'",
                              "DB_PASSWORD_2=\"a b {}\" python",
                              "train.py --api-key {} --epochs 3",
                              "login(token=\"{}\")",
                              "{{'api_key': '{}'}}",
                              "-H 'Authorization: Bearer {}'",
                              "git+https://{}@github.com/a/b",
                              "docker://me:p@{}@registry/x@sha256:12",
                              "https://host/file?a=1&X-Amz-Signature={}&b=2",
                              "https://conda.anaconda.org/t/{}/private",
                              "https://hooks.slack.com/services/T0/B0/{}",
                              "curl -u me:{} host",
                              "wandb login {}",
                              "Command '['python', 'train.py', '--api-key', '{}']' returned",
                              "url: https://api.telegram.org/bot123456:{}/sendMessage",
                              R"({{\"api_key\": \"{}\"}})",
                              "https://bob:pa/{}@host/",
                              "AccountName=a;AccountKey={};",
                              "psql --db-pw {}",
                              "ghp_{} is not an option"};

std::string random_text(std::mt19937& random, std::string_view letters, std::size_t length) {
  std::string text;
  while (text.size() < length) text += letters[random() % letters.size()];
  return text;
}

TEST_CASE("a secret is masked wherever it is set") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 50; ++round) {
    const auto secret = "x7" + random_text(random, "abcdefXYZ0123456789", 20 + (random() % 30));
    for (const std::string_view setting : settings) {
      const auto masked = without_secrets(format_arguments(setting, fmt::make_format_args(secret)));
      INFO(masked);
      CHECK((!masked.contains(secret) && masked.contains(secret_mask) && without_secrets(masked) == masked));
    }
  }
}

TEST_CASE("what only looks like a secret stays") {
  for (const auto* text :
       {"TOKENIZERS_PARALLELISM=false --max_tokens 5 KEY_FILE=/a/b", "HF_TOKEN=$HF_TOKEN", "hf_transfer hf_home_2024",
        "docker://ubuntu:22.04@sha256:0123", "ssh://git@github.com/a", "unexpected token: fi", "KeyError: 'token'",
        "sorted(key=len)", "CUDA_VISIBLE_DEVICES=GPU-8932f937-d72c-4106-c12f-20bd9faed9f6", "python -u a.py",
        "pip install sk-learn", "the login node", "unknown key suport; did you mean support?"})
    CHECK(without_secrets(text) == text);
}

TEST_CASE("any text can be masked, and read as a signal or as Python's options") {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  const auto pieces = words("token|=|:|//|@|\"|'|\\| |--key|-u|a|1|/t/|Bearer|B|USR1|-c|-Im|-W|--", "|");
  for (int round = 0; round < 20000; ++round) {
    Strings parts;
    while (parts.size() < 1 + (random() % 8)) parts.emplace_back(pieces[random() % pieces.size()]);
    const auto text = join(parts, "");
    const auto masked = without_secrets(text);
    REQUIRE((masked == text || masked.contains(secret_mask)));
    if (const auto signal = read_signal(text)) REQUIRE(read_signal(signal->text()).value().text() == signal->text());
    const auto call = read_python_call(parts);
    REQUIRE(std::equal(call.arguments.rbegin(), call.arguments.rend(), parts.rbegin()));
  }
}

}  // namespace
}  // namespace gpuready
