#include "probes/gaudi/probe.hpp"

#include "base/files.hpp"
#include "base/paths.hpp"
#include "collect/vendor_calls.hpp"

namespace gpuready {
namespace {

struct SysfsLayout {
  const char* sysfs;
  const char* prefix;
  const char* devices;
};

// Older drivers have a class of their own.
constexpr std::array layouts{SysfsLayout{"/sys/class/accel", "accel", "/dev/accel"},
                             SysfsLayout{"/sys/class/habanalabs", "hl", "/dev"}};

std::optional<GaudiCard> read_card(Files& files, const Request& request, const SysfsLayout& layout,
                                   const std::string& folder) {
  // The attributes moved between driver releases, and each is optional.
  const auto place = [&](const char* name) {
    return path_in(files.exists(formatted("{}/device/{}", folder, name)) ? folder + "/device" : folder, name);
  };
  const auto attribute = [&](const char* name) { return files.text(place(name)); };
  const auto index = parse_number(after(name_of(folder), layout.prefix));
  const auto type = attribute("device_type");
  // Other vendors' NPUs share the class, and Goya is no Gaudi.
  const bool is_gaudi = type.starts_with("GAUDI") || (type.empty() && attribute("vendor") == "0x1da3");
  if (!index || !is_gaudi) return std::nullopt;
  auto address = PciAddress::parse(attribute("pci_addr"));
  return GaudiCard{.index = *index,
                   .module = parse_number(attribute("module_id")),
                   .type = type,
                   .address = address ? address : PciAddress::parse(name_of(files.real_path(folder + "/device"))),
                   .status = attribute("status"),
                   .status_file = place("status"),
                   .file = device_file(request, path_in(layout.devices, name_of(folder)))};
}

}  // namespace

bool has_gaudi(const Request& request) {
  return std::ranges::any_of(
      layouts, [&](const SysfsLayout& layout) { return access(request.system_path(layout.sysfs).c_str(), F_OK) == 0; });
}

void collect_gaudi(const Request& request, Reporter& reporter) {
  Files files;
  reporter.step("reading /sys/class/accel");
  GaudiFacts facts{.driver = Version::parse(files.text(request.system_path("/sys/module/habanalabs/version")))};
  for (const auto& layout : layouts) {
    for (const auto& folder : facts.cards.empty() ? files.glob(request.system_path(layout.sysfs), "*") : Strings{}) {
      if (auto card = read_card(files, request, layout, folder)) facts.cards.push_back(std::move(*card));
    }
  }
  std::ranges::sort(facts.cards, {}, &GaudiCard::index);
  reporter.publish_own(facts);
}

}  // namespace gpuready
