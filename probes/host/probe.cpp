#include "probes/host/probe.hpp"

#include <gnu/libc-version.h>
#include <sys/utsname.h>

#include "base/paths.hpp"
#include "collect/modules.hpp"
#include "model/plugins.hpp"
#include "probes/host/limits.hpp"

namespace gpuready {
namespace {

unsigned hex(std::string_view text) { return parse_number<unsigned>(after(text, "0x"), 16).value_or(0); }

void read_bus(Files& files, const std::string& bus, HostFacts& host) {
  const auto entries = files.list(bus);
  if (!entries) {
    const auto& error = entries.error();
    host.accelerators =
        Missing{.reason = error.is_absent() ? Absence::absent : Absence::denied, .call = bus, .code = error.number};
    return;
  }
  std::vector<PciAccelerator> accelerators;
  for (const auto& entry : *entries) {
    const auto attribute = [&](const char* name) { return path_in(path_in(bus, entry.name), name); };
    // Servers have hundreds of bridges and counters; one read dismisses each.
    const auto kind = files.text(attribute("class"));
    if (!kind.starts_with("0x03") && !kind.starts_with("0x12") && !kind.starts_with("0x0680")) continue;
    const auto vendor_id = files.text(attribute("vendor"));
    if (kind.starts_with("0x0680")) add_once(host.switch_vendors, vendor_id);
    const auto* vendor = vendor_of_card(hex(vendor_id), hex(kind) >> 8U);
    const auto address = PciAddress::parse(entry.name);
    if (vendor == nullptr || !address) continue;
    const auto driver = attribute("driver");
    accelerators.push_back(
        {.address = *address,
         .vendor = vendor->id,
         .id = formatted("{}:{}", after(vendor_id, "0x"), after(files.text(attribute("device")), "0x")),
         .driver = files.exists(driver) ? std::string(name_of(files.real_path(driver))) : ""});
  }
  host.accelerators = std::move(accelerators);
}

std::string system_name(Files& files, const Request& request) {
  const auto release = files.text(request.system_path("/etc/os-release"));
  const auto value = [&](const char* key) {
    const auto parts = words(keyed_value(release, key, '=').value_or(""), "\"'");
    return parts.empty() ? "" : std::string(parts.front());
  };
  const auto name = value("NAME");
  return name.empty() ? "Linux" : std::string(trim(formatted("{} {}", before(name, " GNU/"), value("VERSION_ID"))));
}

HostFacts read_host(Files& files, const Request& request) {
  utsname names{};
  uname(&names);
  // The first record is enough, and the kernel makes each one on demand.
  const auto cpu = files.text(request.system_path("/proc/cpuinfo"), 1024);
  HostFacts host{.name = names.nodename,
                 .system = system_name(files, request),
                 .kernel = names.release,
                 .machine = names.machine,
                 .glibc = Version::parse(gnu_get_libc_version()),
                 .cpu_model = std::string(keyed_value(cpu, "model name", ':').value_or(names.machine)),
                 .cores = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)),
                 .memory_bytes = meminfo_bytes(files, request, "MemTotal").value_or(0),
                 .time = Timestamp::now()};
  read_bus(files, request.system_path("/sys/bus/pci/devices"), host);
  return host;
}

}  // namespace

void collect_host(const Request& request, Reporter& reporter) {
  Files files;
  Snapshot facts;
  reporter.step("reading /proc and /sys");
  const auto& host = facts.node.host.emplace(read_host(files, request));
  facts.node.limits = read_limits(files, request, host);
  reporter.publish(facts);
  reporter.step("reading modulefiles");
  Strings dead_roots;
  for (const auto& vendor : vendors()) {
    for (const auto name : words(vendor.root_variables)) {
      const std::string folder(request.variables[std::string(name)]);
      if (!folder.empty() && !files.is_folder(folder)) dead_roots.emplace_back(name);
    }
  }
  reporter.publish({.node = {.dead_roots = dead_roots}, .launch = {.modules = read_modules(files, request.variables)}});
}

}  // namespace gpuready
