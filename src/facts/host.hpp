#pragma once

#include <map>
#include <vector>

#include "base/pci_address.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "facts/observed.hpp"

namespace gpuready {

GPUREADY_ENUM(Vendor, nvidia, amd, intel, habana)

struct PciAccelerator {
  PciAddress address;
  Vendor vendor = Vendor::nvidia;
  // "10de:20b0"
  std::string id;
  // The kernel driver bound to it, or empty.
  std::string driver;
  GPUREADY_FIELDS(address, vendor, id, driver)
};

struct HostFacts {
  std::string name;
  std::string system;
  std::string kernel;
  // As uname spells it: x86_64, aarch64.
  std::string machine;
  std::optional<Version> glibc;
  std::string cpu_model;
  int cores = 0;
  std::uint64_t memory_bytes = 0;
  Observed<std::vector<PciAccelerator>> accelerators;
  bool has_nvswitch = false;
  GPUREADY_FIELDS(name, system, kernel, machine, glibc, cpu_model, cores, memory_bytes, accelerators, has_nvswitch)
};

// What this process may use, after its affinity mask and every cgroup above it.
struct Limits {
  int cores = 0;
  std::uint64_t memory_bytes = 0;
  bool in_container = false;
  GPUREADY_FIELDS(cores, memory_bytes, in_container)
};

// Allow-listed environment variables that are set.
struct Variables {
  std::map<std::string, std::string> values;
  GPUREADY_FIELDS(values)

  [[nodiscard]] bool has(const std::string& name) const { return values.contains(name); }
  // Empty if unset.
  [[nodiscard]] std::string_view operator[](const std::string& name) const {
    const auto found = values.find(name);
    return found == values.end() ? std::string_view{} : found->second;
  }
};

// A loaded environment module.
struct Module {
  std::string name;
  std::string file;
  // The entries of LD_LIBRARY_PATH that its modulefile names.
  Strings library_folders;
  GPUREADY_FIELDS(name, file, library_folders)
};

}  // namespace gpuready
