#include "probes/level_zero/probe.hpp"

#include <cstdlib>
#include <cstring>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "collect/benchmark.hpp"
#include "collect/grants.hpp"
#include "collect/trials.hpp"
#include "probes/level_zero/facts.hpp"
#include "probes/level_zero/matmul.hpp"

namespace gpuready {
namespace {

constexpr std::array loader_names{"libze_loader.so.1"};

std::optional<int> count_tiles(Files& files, const std::string& card, const std::string& id) {
  auto tiles = files.glob(card + "/device", "tile[0-9]*").size();
  // Under i915 the second "gt" of other GPUs is a media engine.
  if (tiles == 0 && id.starts_with("0b")) tiles = files.glob(card + "/gt", "gt[0-9]*").size();
  return tiles == 0 ? std::nullopt : std::optional(static_cast<int>(tiles));
}

std::vector<IntelCard> read_cards(const Request& request) {
  Files files;
  std::vector<IntelCard> cards;
  for (const auto& card : files.glob(request.system_path("/sys/class/drm"), "card*[0-9]")) {
    if (name_of(card).contains('-') || files.text(card + "/device/vendor") != "0x8086") continue;
    const std::string id(after(files.text(card + "/device/device"), "0x"));
    const auto nodes = files.glob(card + "/device/drm", "renderD*");
    cards.push_back({.address = PciAddress::parse(name_of(files.real_path(card + "/device"))).value_or(PciAddress{}),
                     .id = id,
                     .tiles = count_tiles(files, card, id),
                     .render_node = nodes.empty() ? DeviceFile{.error = ENOENT}
                                                  : device_file(request, path_in("/dev/dri", name_of(nodes.front())))});
  }
  std::ranges::sort(cards, {}, &IntelCard::address);
  return cards;
}

PciAddress address_in(const std::array<std::uint32_t, 4>& parts) { return {parts[0], parts[1], parts[2], parts[3]}; }

// For a container that hides sysfs.
std::vector<IntelCard> ask_for_cards(const Driver& driver) {
  std::vector<IntelCard> cards;
  try {
    driver(ze::management_init, 0);
    for (Handle owner : ze::list_of<Handle>(driver, ze::management_drivers)) {
      for (Handle card : ze::list_of<Handle>(driver, ze::management_cards, owner)) {
        ze::CardProperties properties;
        ze::PciProperties<0x2> pci;
        driver(ze::card_properties, card, &properties);
        driver(ze::card_pci, card, &pci);
        cards.push_back({.address = address_in(pci.address),
                         .id = formatted("{:04x}", properties.core.device_id),
                         .tiles = std::max(static_cast<int>(properties.tiles), 1)});
      }
    }
  } catch (const CallFailed&) {
    return {};
  }
  std::ranges::stable_sort(cards, {}, &IntelCard::address);
  return cards;
}

struct Enumeration {
  std::vector<ZeDevice> devices;
  // One of each for every exposed tile.
  std::vector<ze::Tile> tiles;
  std::vector<Trial> trials;
};

void add_device(const Driver& driver, Handle owner, Handle handle, Enumeration& found) {
  ze::DeviceProperties properties;
  driver(ze::device_properties, handle, &properties);
  ZeDevice device{.index = static_cast<int>(found.devices.size()),
                  .name = std::string(properties.name.data(), strnlen(properties.name.data(), properties.name.size())),
                  .id = formatted("{:04x}", properties.device_id),
                  .integrated = (properties.flags & ze::device_is_integrated) != 0};
  if (ze::PciProperties<0x10008> pci; !driver.attempt(ze::device_pci, handle, &pci))
    device.address = address_in(pci.address);
  ze::Count count = 0;
  driver.attempt(ze::sub_devices, handle, &count, nullptr);
  for (Handle part : count == 0 ? std::vector{handle} : ze::list_of<Handle>(driver, ze::sub_devices, handle)) {
    driver(ze::device_properties, part, &properties);
    // subdeviceId reads 0 for a card's only visible tile. From driver 23.05 the UUID ends in the tile's number plus
    // one.
    const int mark = properties.uuid.back();
    const int tile = mark >= 1 && mark <= 4 ? mark - 1 : static_cast<int>(device.tiles.size());
    device.tiles.push_back(tile);
    found.tiles.push_back(
        {.driver = owner, .device = part, .width = std::min(properties.slices * properties.subslices_per_slice, 64U)});
    found.trials.push_back({.device = device.index, .tile = tile, .units = 1});
  }
  found.devices.push_back(std::move(device));
}

}  // namespace

bool has_level_zero(const Request& request) {
  const auto has_module = [&](const char* name) {
    return access(request.system_path(path_in("/sys/module", name)).c_str(), F_OK) == 0;
  };
  return has_module("i915") || has_module("xe") || SharedLibrary::exists(loader_names[0]);
}

void collect_level_zero(const Request& request, Reporter& reporter) {
  reporter.step("reading /sys/class/drm");
  LevelZeroFacts facts{.cards = read_cards(request)};
  reporter.publish_own(facts);
  // The driver would otherwise keep compiled kernels in ~/.cache.
  setenv("NEO_CACHE_PERSISTENT", "0", 1);
  const auto library = open_vendor_library(loader_names, reporter, facts.loader);
  reporter.publish_own(facts);
  if (!library) return;
  const Driver driver(*library, reporter);
  Enumeration found;
  try {
    driver(ze::init, ze::only_gpus);
    // Each product family has a driver handle of its own.
    for (Handle owner : ze::list_of<Handle>(driver, ze::driver_get)) {
      if (ze::DriverProperties properties;
          !driver.attempt(ze::driver_properties, owner, &properties) && properties.version > 0x01030000) {
        facts.driver_build = static_cast<int>(properties.version - 0x01030000);
      }
      for (Handle device : ze::list_of<Handle>(driver, ze::device_get, owner)) add_device(driver, owner, device, found);
    }
    facts.devices = found.devices;
  } catch (const CallFailed& failure) {
    facts.devices = failure.why;
  }
  reporter.publish_own(facts);
  if (facts.cards.empty() && request.variables.has("ZE_AFFINITY_MASK") && !request.variables.has("ZES_ENABLE_SYSMAN")) {
    facts.cards = ask_for_cards(driver);
    reporter.publish_own(facts);
  }
  if (!facts.devices || !request.may_compute()) return;
  if (request.bench) {
    const auto first = std::ranges::find(found.trials, request.bench->device, &Trial::device) - found.trials.begin();
    return reporting_failure(reporter, [&] { ze::time_tile(driver, found.tiles.at(first), *request.bench, reporter); });
  }
  const auto run = [&](Trial& trial, std::size_t index) {
    ze::run_matmul(driver.for_device(trial.device), found.tiles[index], trial);
  };
  const auto card_of = [&](const ZeDevice& device) {
    const auto* card = find_by(facts.cards, device.address, &IntelCard::address);
    return card == nullptr ? std::nullopt : std::optional(static_cast<int>(card - facts.cards.data()));
  };
  const Reach reach{"ZE_AFFINITY_MASK", mapped(*facts.devices, card_of),
                    opens_beyond_grant(mapped(facts.cards, &IntelCard::render_node), request.job)};
  run_trials("level_zero", found.trials, withhold_devices("level_zero", reach, request, reporter), reporter, run,
             [](std::size_t) {});
}

}  // namespace gpuready
