// The part of hwloc's interface in use, which libhwloc.so.15 keeps stable. A test compares it with hwloc.h.
#pragma once

#include <array>
#include <cstdint>

namespace gpuready::hwloc {

struct PciAttributes {
  std::uint16_t domain;
  std::uint8_t bus;
  std::uint8_t device;
  std::uint8_t function;
  std::uint16_t class_id;
  std::uint16_t vendor_id;
  std::uint16_t device_id;
};

struct Object {
  std::array<std::uint64_t, 5> unused_identity;
  const PciAttributes* attributes;
  std::array<std::uint64_t, 3> unused_cousins;
  const Object* parent;
  std::array<std::uint64_t, 13> unused_children;
  // Null for I/O objects.
  const void* cpuset;
  const void* unused_complete_cpuset;
  const void* nodeset;
};

inline constexpr int depth_of_numa_nodes = -3;
inline constexpr int depth_of_pci_devices = -5;
inline constexpr int type_pci_device = 15;
inline constexpr int keep_all = 0;
inline constexpr unsigned long include_disallowed = 1;

}  // namespace gpuready::hwloc
