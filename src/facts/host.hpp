#pragma once

#include <map>
#include <vector>

#include "base/pci_address.hpp"
#include "base/text.hpp"
#include "base/timestamp.hpp"
#include "base/version.hpp"
#include "facts/observed.hpp"

namespace gpuready {

struct PciAccelerator {
  PciAddress address;
  std::string vendor;
  // "10de:20b0"
  std::string id;
  // The kernel driver bound to it, or empty.
  std::string driver;
  GPUREADY_FIELDS(address, vendor, id, driver)
};

struct DeviceFile {
  std::string path;
  // 0 if this process may read and write it, else errno.
  int error = 0;
  GPUREADY_FIELDS(path, error)
};

struct VendorLibrary {
  // As the loader found it, and with symlinks resolved.
  std::string path;
  std::string real_path;
  // The release in the file's name.
  std::optional<Version> release;
  GPUREADY_FIELDS(path, real_path, release)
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
  // The PCI vendors, such as "0x10de", of the switches that join accelerators.
  Strings switch_vendors;
  Timestamp time;
  GPUREADY_FIELDS(name, system, kernel, machine, glibc, cpu_model, cores, memory_bytes, accelerators, switch_vendors,
                  time)
};

// What this process may use, after its affinity mask and every cgroup above it.
struct Limits {
  int cores = 0;
  std::uint64_t memory_bytes = 0;
  bool in_container = false;
  std::vector<int> affinity;
  // What the machine has free just now.
  std::optional<std::uint64_t> available_bytes;
  // What `ulimit -v` allows, if it is set.
  std::optional<std::uint64_t> address_space_bytes;
  GPUREADY_FIELDS(cores, memory_bytes, in_container, affinity, available_bytes, address_space_bytes)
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
