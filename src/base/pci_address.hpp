#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace gpuready {

struct PciAddress {
  unsigned domain = 0;
  unsigned bus = 0;
  unsigned device = 0;
  unsigned function = 0;

  // "0000:3b:00.0", in either case and with a domain of any width.
  static std::optional<PciAddress> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  auto operator<=>(const PciAddress&) const = default;
};

}  // namespace gpuready
