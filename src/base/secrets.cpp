#include "base/secrets.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace gpuready {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t shortest_token = 20;

struct Span {
  std::size_t start = 0;
  std::size_t length = 0;
};

bool is_alphanumeric(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }
bool is_in_word(char letter) { return is_alphanumeric(letter) || letter == '_' || letter == '-'; }

std::string_view word_at(std::string_view text) { return {text.begin(), std::ranges::find_if_not(text, is_in_word)}; }

// HF_TOKEN, --api-key and DB_PASSWORD_2, but not TOKENIZERS_PARALLELISM, --max_tokens or KEY_FILE.
bool names_a_secret(std::string_view name, bool is_in_query) {
  const auto folded = lower(name);
  auto parts = words(folded, "_-0123456789");
  if (parts.size() > 1 && is_among(parts.back(), "id value str")) parts.pop_back();
  if (parts.empty()) return false;
  const auto last = parts.back();
  if (is_among(last, "key pass pw pwd pat auth sig"))
    return parts.size() > 1 || name.starts_with("--") || is_in_query || name == "KEY" || name == "PASS";
  return std::ranges::any_of(
      words("token secret password passwd passphrase apikey accesskey accountkey secretkey credential "
            "credentials signature authorization webhook"),
      [&](std::string_view ending) { return last.ends_with(ending); });
}

// A long run of letters and digits together, which no word or path is.
bool looks_random(std::string_view word, std::size_t shortest = shortest_token) {
  return std::ranges::any_of(words(word, "_-"), [&](std::string_view part) {
    return part.size() >= shortest && std::ranges::any_of(part, is_digit) && !std::ranges::all_of(part, is_digit);
  });
}

// The forms that Hugging Face, GitHub, GitLab, OpenAI, Slack, AWS, Google, PyPI, NGC and Weights & Biases give theirs.
bool is_known_token(std::string_view word) {
  if (word.size() < shortest_token) return false;
  if (word.starts_with("hf_")) return std::ranges::all_of(word.substr(3), is_alphanumeric) && lower(word) != word;
  return std::ranges::any_of(
      words("ghp_ gho_ ghs_ ghu_ github_pat_ glpat- sk- xoxb- xoxp- AKIA ASIA AIza pypi-AgE nvapi- wandb_v1_ eyJ"),
      [&](std::string_view start) { return word.starts_with(start) && std::ranges::any_of(word, is_digit); });
}

// From `start` to the closing quote, or to whatever ends a word in a shell, a list or a query.
Span value_from(std::string_view text, std::size_t start) {
  if (text.substr(start).starts_with("\\\"")) ++start;
  if (start < text.size() && (text[start] == '"' || text[start] == '\''))
    return {start + 1, std::min(text.find(text[start], start + 1), text.size()) - start - 1};
  return {start, std::min(text.find_first_of(" \t\r\n,;&'\"`", start), text.size()) - start};
}

// `rest` follows "://". A line may have been cut before its @, and an image's digest follows an @ too.
std::size_t credentials_length(std::string_view rest) {
  const auto place = rest.substr(0, rest.find_first_of("/ \t\r\n'\""));
  auto at = before(place, "@sha256:").rfind('@');
  // A password may hold a slash, where a port has only digits.
  const auto after_colon = after(place, ":");
  if (at == npos && !std::ranges::all_of(after_colon, is_digit) && !place.contains('[') && !place.contains('$'))
    at = before(rest.substr(0, rest.find_first_of(" \t\r\n'\"")), "@sha256:").rfind('@');
  if (at != npos) return place.starts_with("git@") ? 0 : at;
  return place.size() == rest.size() && looks_random(after(place, ":"), 12) && !place.contains('@') ? place.size() : 0;
}

// What a word makes secret: itself, or what follows it. Places count from the word's start.
Span secret_at(std::string_view text, std::string_view word, char previous) {
  const auto rest = text.substr(word.size());
  if (is_known_token(word)) return word.starts_with("eyJ") ? value_from(text, 0) : Span{0, word.size()};
  if (rest.starts_with("://")) return {word.size() + 3, credentials_length(rest.substr(3))};
  // conda's channel tokens, and Slack's, Discord's and Telegram's hooks.
  if (previous == '/' && word == "t" && rest.starts_with('/') && word_at(rest.substr(1)).size() >= shortest_token)
    return {2, word_at(rest.substr(1)).size()};
  if (previous == '.' ? text.starts_with("com/api/webhooks/") : text.starts_with("hooks.slack.com/"))
    return value_from(text, text.find('/') + 1);

  if (previous == '/' && word.starts_with("bot") && is_digit(word.back()) && rest.starts_with(':') &&
      word_at(rest.substr(1)).size() >= shortest_token)
    return {word.size() + 1, word_at(rest.substr(1)).size()};
  // Python shows a command as a list: ['--api-key', 'VALUE']
  if (word.starts_with("--") && (rest.starts_with("', '") || rest.starts_with(R"(", ")")) &&
      !rest.substr(4).starts_with('-'))
    return names_a_secret(word, false) ? value_from(text, word.size() + 3) : Span{};
  const auto gap = std::min(rest.find_first_not_of("\\\"' \t"), rest.size());
  const bool is_assigned = rest.substr(gap).starts_with('=') && !rest.substr(gap).starts_with("==");
  // Prose has colons too, as in "unexpected token: fi".
  const bool is_field = rest.substr(gap).starts_with(':') && (gap > 0 || word.find_first_of("_-") != npos ||
                                                              is_among(lower(word), "authorization password"));
  const bool is_spaced = rest.starts_with(' ') && !is_assigned && !is_field;
  if (!is_assigned && !is_field && !is_spaced) return {};
  auto start = std::min(text.find_first_not_of(" \t", word.size() + (is_spaced ? 0 : gap + 1)), text.size());
  if (is_among(word_at(text.substr(start)), "Bearer Basic token") && is_field)
    start += word_at(text.substr(start)).size() + 1;
  const auto value = value_from(text, std::min(start, text.size()));
  const auto given = text.substr(value.start, value.length);
  if (given.starts_with('$') || (is_spaced && given.starts_with('-'))) return {};
  if (is_spaced && is_among(word, "login Bearer")) return looks_random(given) ? value : Span{};
  if (is_spaced && is_among(word, "-u --user")) return given.contains(':') && !given.contains('/') ? value : Span{};
  if (is_spaced && !word.starts_with("--")) return {};
  const bool is_opaque = is_assigned && std::ranges::all_of(given, is_alphanumeric) && looks_random(given, 32);
  return is_opaque || names_a_secret(word, previous == '?' || previous == '&') ? value : Span{};
}

}  // namespace

std::string without_secrets(std::string_view text) {
  std::string result;
  for (char previous = ' '; !text.empty(); previous = result.back()) {
    const auto word = word_at(text);
    const auto [start, length] = word.empty() ? Span{} : secret_at(text, word, previous);
    const auto plain = length > 0 ? start : std::max<std::size_t>(word.size(), 1);
    result.append(text.substr(0, plain)).append(length > 0 ? secret_mask : "");
    text.remove_prefix(plain + length);
  }
  return result;
}

}  // namespace gpuready
