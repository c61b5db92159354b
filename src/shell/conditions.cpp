// `test`, `[` and `[[`. Each gives nothing where the answer depends on what is not known.
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "shell/evaluator.hpp"

namespace gpuready {
namespace {

Truth both(Truth one, Truth other) {
  if (one == false || other == false) return false;
  return one && other ? Truth(true) : std::nullopt;
}

Truth either(Truth one, Truth other) { return negated(both(negated(one), negated(other))); }

Truth are_equal(const std::string& one, const std::string& other) {
  if (is_known(one) && is_known(other)) return one == other;
  const auto known_start = [](const std::string& text) { return text.substr(0, text.find_first_of("\x1e\x1f")); };
  const auto start = known_start(one);
  const auto other_start = known_start(other);
  return start.starts_with(other_start) || other_start.starts_with(start) ? std::nullopt : Truth(false);
}

Truth compare(const std::string& left, const std::string& sign, const std::string& right) {
  if (sign == "=" || sign == "==") return are_equal(left, right);
  if (sign == "!=") return negated(are_equal(left, right));
  const auto one = parse_number<std::int64_t>(left);
  const auto other = parse_number<std::int64_t>(right);
  // [[ reads 010 as 8.
  const auto is_octal = [](const std::string& text) { return text.size() > 1 && text.starts_with('0'); };
  if (!one || !other || is_octal(left) || is_octal(right)) return std::nullopt;
  const std::map<std::string, bool> answers{{"-eq", one == other}, {"-ne", one != other}, {"-lt", one < other},
                                            {"-le", one <= other}, {"-gt", one > other},  {"-ge", one >= other}};
  return answers.contains(sign) ? Truth(answers.at(sign)) : std::nullopt;
}

// The last that is outside any parentheses, or the end.
std::span<const ShellWord>::iterator find_operator(std::span<const ShellWord> words, std::string_view sign) {
  int depth = 0;
  auto found = words.end();
  for (auto word = words.begin(); word != words.end(); ++word) {
    depth += word->raw == "(" ? 1 : word->raw == ")" ? -1 : 0;
    if (depth == 0 && word->raw == sign) found = word;
  }
  return found;
}

constexpr std::size_t most_test_words = 64;

}  // namespace

std::optional<bool> matches_pattern(const std::string& pattern, const std::string& text) {
  if (pattern == "*") return true;
  // An extended pattern, such as @(a|b).
  if (!is_known(pattern) || pattern.contains('(')) return std::nullopt;
  if (is_known(text)) return matches(pattern, text);
  // What *WORD* finds among the known parts is there whatever the rest is.
  const bool is_search = pattern.size() > 2 && pattern.starts_with('*') &&
                         pattern.find_first_of("*?[\\", 1) == pattern.size() - 1 && pattern.ends_with('*');
  return is_search && matches(pattern, text) ? std::optional(true) : std::nullopt;
}

std::optional<bool> Evaluator::test_one(const std::string& option, const std::string& operand) {
  if (option == "-z") return is_empty_text(operand);
  if (option == "-n") return negated(is_empty_text(operand));
  if (!is_among(option, "-e -f -d -r -x -s")) return std::nullopt;
  if (operand.empty()) return false;
  const auto path = host_->locate(*this, operand);
  if (!path) return std::nullopt;
  const auto info = host_->files().info(*path);
  if (!info) return host_->stays_absent(*path) ? Truth(false) : std::nullopt;
  if (option == "-f") return info->kind == FileKind::regular;
  if (option == "-d") return info->kind == FileKind::folder;
  if (option == "-x") return info->executable;
  return option == "-s" && info->size_bytes == 0 ? std::nullopt : Truth(true);
}

std::optional<bool> Evaluator::test_words(std::span<const std::string> words) {
  if (words.size() > most_test_words) return std::nullopt;
  if (words.size() < 2) return words.empty() ? Truth(false) : test_one("-n", words[0]);
  if (words.size() == 3 && is_among(words[1], "= == != -eq -ne -lt -le -gt -ge"))
    return compare(words[0], words[1], words[2]);
  for (const std::string_view sign : {"-o", "-a"}) {
    const auto place = std::find(words.begin() + 1, words.end() - 1, sign);
    if (place == words.end() - 1 || contains(words, "(") || words[0] == "!") continue;
    return (sign == "-o" ? either : both)(test_words({words.begin(), place}), test_words({place + 1, words.end()}));
  }
  if (words[0] == "!" && words.size() <= 4) return negated(test_words(words.subspan(1)));
  return words.size() == 2 ? test_one(words[0], words[1]) : std::nullopt;
}

std::optional<bool> Evaluator::test_brackets(std::span<const ShellWord> words) {
  if (words.empty() || words.size() > most_test_words || contains(words, "=~", &ShellWord::raw)) return std::nullopt;
  for (const std::string_view sign : {"||", "&&"}) {
    const auto place = find_operator(words, sign);
    if (place == words.end()) continue;
    const auto first = test_brackets({words.begin(), place});
    if (first == (sign == "||")) return first;
    return (sign == "||" ? either : both)(first, test_brackets({place + 1, words.end()}));
  }
  if (words.front().raw == "!") return negated(test_brackets(words.subspan(1)));
  if (words.front().raw == "(" && words.back().raw == ")") return test_brackets(words.subspan(1, words.size() - 2));
  if (words.size() < 3) return test_one(words.size() == 1 ? "-n" : words[0].raw, text_of(words.back().raw));
  if (words.size() > 3) return std::nullopt;
  const auto left = text_of(words[0].raw);
  const auto& sign = words[1].raw;
  // A script asks whether it was sourced. BASH_SOURCE is known only in a file that was.
  if (words[0].text.contains("BASH_SOURCE") && is_among(words[2].text, "$0 ${0}"))
    return is_known(left) == (sign == "!=");
  if (!is_among(sign, "= == !=")) return compare(left, sign, text_of(words[2].raw));
  const auto fits = matches_pattern(pattern_of(words[2].raw), left);
  return sign == "!=" ? negated(fits) : fits;
}

}  // namespace gpuready
