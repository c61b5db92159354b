// What a site and a user have configured. docs/configuration.md describes each key.
#pragma once

#include <map>

#include "base/fields.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace gpuready {

GPUREADY_ENUM(RequestStyle, gres, gpus_per_node, gpus, constraint)

struct Hardware {
  // The models or capabilities that it may be.
  Strings gpus;
  std::optional<Version> driver;
  GPUREADY_FIELDS(gpus, driver)
};

struct FindingPolicy {
  std::string advice;
  bool is_silent = false;
  GPUREADY_FIELDS(advice, is_silent)
};

struct SiteSettings {
  std::optional<Version> driver;
  // By GRES type or feature, in lower case.
  std::map<std::string, Hardware> labels;
  std::map<std::string, Hardware> partitions;
  RequestStyle request_style = RequestStyle::gres;
  std::string account;
  std::string partition;
  Strings modules;
  std::string support;
  std::string templates;
  // The published profile, if it is not in the usual place.
  std::string profile;
  // The command of each site probe, by name.
  std::map<std::string, Strings> probes;
  std::map<std::string, FindingPolicy> findings;
  // A saved report keeps only those that a verdict rests on.
  GPUREADY_FIELDS(driver, labels, partitions, request_style, support, findings)
};

// "535", "R535" or "535.104.05". A CUDA version is none.
inline std::optional<Version> parse_driver_release(std::string_view text) {
  text.remove_prefix(text.starts_with('R') || text.starts_with('r') ? 1 : 0);
  const auto version = Version::parse(text);
  return version && version->text() == text && version->major() >= 300 && version->major() < 2000 ? version
                                                                                                  : std::nullopt;
}

inline constexpr const char* no_driver_release =
    "this is no driver version, such as \"550.54\"; it is not the CUDA version";

}  // namespace gpuready
