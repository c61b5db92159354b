#include "base/timestamp.hpp"

#include <array>
#include <ctime>

#include "base/text.hpp"

namespace gpuready {
namespace {
constexpr const char* layout = "%Y-%m-%dT%H:%M:%SZ";
}

Timestamp Timestamp::now() { return {std::time(nullptr)}; }

std::optional<Timestamp> Timestamp::parse(std::string_view text) {
  const std::string whole(text);
  std::tm parts{};
  const char* end = strptime(whole.c_str(), layout, &parts);
  return end != nullptr && *end == '\0' ? std::optional(Timestamp{timegm(&parts)}) : std::nullopt;
}

std::string Timestamp::text() const {
  const std::time_t time = seconds;
  std::tm parts{};
  std::array<char, 32> text{};
  if (gmtime_r(&time, &parts) == nullptr) return "";
  return {text.data(), std::strftime(text.data(), text.size(), layout, &parts)};
}

std::string Timestamp::age_text(Timestamp today) const {
  const auto days = (today.seconds - seconds) / seconds_per_day;
  return formatted("{}, {}", before(text(), "T"), days < 1 ? "less than a day ago" : counted(days, "day") + " ago");
}

}  // namespace gpuready
