#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpuready {

struct Timestamp {
  std::int64_t seconds = 0;

  static Timestamp now();
  // "2026-03-01T14:05:00Z".
  static std::optional<Timestamp> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  // "2026-03-01, 3 days ago".
  [[nodiscard]] std::string age_text(Timestamp today) const;
  auto operator<=>(const Timestamp&) const = default;
};

inline constexpr std::int64_t seconds_per_day = 86400;

}  // namespace gpuready
