#pragma once

#include "facts/host.hpp"

namespace gpuready {

inline constexpr const char* habana_id = "habana";

struct GaudiCard {
  // The N of accelN, which can change at a reboot.
  int index = 0;
  // The physical slot, which is what PyTorch selects by.
  std::optional<int> module;
  // "GAUDI2", "GAUDI3 HL-338".
  std::string type;
  std::optional<PciAddress> address;
  // "Operational", "In reset".
  std::string status;
  // Where that is read.
  std::string status_file;
  DeviceFile file;
  GPUREADY_FIELDS(index, module, type, address, status, status_file, file)

  [[nodiscard]] bool is_operational() const { return lower(status) == "operational"; }
};

struct GaudiFacts {
  static constexpr const char* name = "gaudi";

  std::optional<Version> driver;
  std::vector<GaudiCard> cards;
  GPUREADY_FIELDS(driver, cards)
};

}  // namespace gpuready
