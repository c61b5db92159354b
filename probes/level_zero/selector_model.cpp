#include "probes/level_zero/selector_model.hpp"

#include <array>

#include "base/lists.hpp"
#include "base/spelling.hpp"

namespace gpuready {
namespace {

// "*", "gpu", "2", "2.1", "*.*", "0.1.*".
bool is_device(std::string_view text) {
  const auto parts = split(text, '.');
  const auto is_number = [](std::string_view part) { return part == "*" || parse_number<unsigned>(part).has_value(); };
  return !parts.empty() && parts.size() <= 3 &&
         (is_number(parts[0]) || contains(std::array{"cpu", "gpu", "fpga"}, parts[0])) &&
         std::all_of(parts.begin() + 1, parts.end(), is_number);
}

SelectorReading read_term(std::string_view term, std::optional<std::size_t> devices) {
  const Strings backends{"*", "level_zero", "opencl", "cuda", "hip", "native_cpu", "offload", "esimd_emulator"};
  const auto parts = split(term, ':');
  const std::string backend(parts.empty() ? "" : parts[0]);
  if (parts.size() < 2 || parts[1].empty()) {
    return {.error = formatted("\"{}\" is not of the form BACKEND:DEVICES", term),
            .meant = contains(backends, backend) ? backend + ":*"
                     : is_device(backend)        ? "level_zero:" + backend
                                                 : ""};
  }
  const auto known =
      backend.starts_with("ext_oneapi_") ? backend.substr(11) : nearest(backend, backends).value_or("level_zero");
  // sycl-ls prints level_zero:gpu:2, which is not the selector's own notation.
  if (parts.size() > 2)
    return {.error = formatted("\"{}\" has too many colons", term), .meant = formatted("{}:{}", known, parts.back())};
  if (!contains(backends, backend) && !backend.starts_with("ext_oneapi_"))
    return {.error = formatted("\"{}\" is no backend", backend), .meant = formatted("{}:{}", known, parts[1])};
  SelectorReading reading;
  for (const auto device : split(parts[1], ',')) {
    if (!is_device(device)) return {.error = formatted("\"{}\" is no device", device), .meant = known + ":gpu"};
    const auto index = parse_number<std::size_t>(before(device, "."));
    const bool is_gpu = index ? known != "level_zero" || *index < devices.value_or(*index + 1)
                              : !device.starts_with("cpu") && !device.starts_with("fpga");
    reading.selects_gpu =
        reading.selects_gpu || (is_gpu && (known == "*" || known == "level_zero" || known == "opencl"));
  }
  return reading;
}

}  // namespace

SelectorReading read_device_selector(std::string_view value, std::optional<std::size_t> devices) {
  const auto text = lower(value);
  if (text.empty()) return {.error = "it is empty"};
  bool accepts = false;
  bool selects = false;
  bool discards_all = false;
  for (auto term : words(text, ";")) {
    const bool discards = term.starts_with('!');
    auto reading = read_term(term.substr(discards ? 1 : 0), devices);
    if (!reading.error.empty()) {
      if (!reading.meant.empty())
        reading.meant =
            formatted("{}{}{}{}", before(text, term), discards ? "!" : "", reading.meant, after(text, term));
      return reading;
    }
    accepts = accepts || !discards;
    selects = selects || (!discards && reading.selects_gpu);
    discards_all = discards_all || contains(std::array{"!*:*", "!*:gpu", "!level_zero:*", "!level_zero:gpu"}, term);
  }
  // With nothing but discards, all else is accepted.
  return {.selects_gpu = (selects || !accepts) && !discards_all};
}

}  // namespace gpuready
