#include "base/version.hpp"

#include "base/text.hpp"

namespace gpuready {

Version::Version(int major) : parts_{major}, text_(std::to_string(major)) {}

Version::Version(int major, int minor)
    : parts_{major, minor}, text_(std::to_string(major) + '.' + std::to_string(minor)) {}

std::optional<Version> Version::parse(std::string_view text) {
  Version version;
  std::size_t length = 0;
  for (int& part : version.parts_) {
    if (length > 0 && !text.substr(length).starts_with('.')) break;
    const auto start = length == 0 ? 0 : length + 1;
    const auto digits = text.substr(start, text.find_first_not_of("0123456789", start) - start);
    const auto number = parse_number(digits);
    if (!number) break;
    part = *number;
    length = start + digits.size();
  }
  if (length == 0) return std::nullopt;
  version.text_ = text.substr(0, length);
  return version;
}

std::optional<Capability> Capability::parse(std::string_view text) {
  std::string digits(text.starts_with("sm_") ? text.substr(3) : text);
  if (digits.size() > 2 && digits[digits.size() - 2] == '.') digits.erase(digits.size() - 2, 1);
  const auto number = parse_number(digits);
  if (!number || *number < 10 || *number > 999) return std::nullopt;
  return Capability{*number};
}

std::string Capability::text() const { return formatted("{}.{}", major(), minor()); }

}  // namespace gpuready
