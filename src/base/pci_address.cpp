#include "base/pci_address.hpp"

#include "base/text.hpp"

namespace gpuready {

std::optional<PciAddress> PciAddress::parse(std::string_view text) {
  std::vector<unsigned> numbers;
  for (const auto field : words(text, ":.")) {
    const auto number = parse_number<unsigned>(field, 16);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  if (numbers.size() != 4) return std::nullopt;
  return PciAddress{.domain = numbers[0], .bus = numbers[1], .device = numbers[2], .function = numbers[3]};
}

std::string PciAddress::text() const { return formatted("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, device, function); }

}  // namespace gpuready
