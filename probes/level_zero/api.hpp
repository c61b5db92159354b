// The part of Level Zero in use. A test compares these declarations with ze_api.h and zes_api.h.
#pragma once

#include <array>

#include "collect/vendor_calls.hpp"

namespace gpuready::ze {

// Every structure starts with its kind and a chain of extensions.
template <std::uint32_t Kind>
struct Tagged {
  std::uint32_t stype = Kind;
  void* next = nullptr;
};

struct DriverProperties {
  Tagged<0x1> tag;
  std::array<std::uint8_t, 16> uuid{};
  std::uint32_t version = 0;
};

struct MemoryProperties {
  Tagged<0x7> tag;
  std::array<std::uint32_t, 3> flags_and_speeds{};
  std::uint64_t total_bytes = 0;
  std::array<char, 256> name{};
};

struct DeviceProperties {
  Tagged<0x3> tag;
  std::uint32_t type = 0;
  std::uint32_t vendor_id = 0;
  std::uint32_t device_id = 0;
  std::uint32_t flags = 0;
  std::array<std::uint32_t, 9> unused_limits{};
  std::uint32_t subslices_per_slice = 0;
  std::uint32_t slices = 0;
  std::array<std::uint64_t, 2> unused_timers{};
  std::array<std::uint8_t, 16> uuid{};
  std::array<char, 256> name{};
};

struct ModuleProperties {
  Tagged<0x5> tag;
  std::uint32_t spirv_version = 0;
  std::uint32_t flags = 0;
  std::array<std::uint32_t, 9> unused{};
};

struct QueueGroupProperties {
  Tagged<0x6> tag;
  std::uint32_t flags = 0;
  std::array<std::uint64_t, 2> unused{};
};

// The kind differs between the core interface and the management one, and the rest is as far as it is used.
template <std::uint32_t Kind>
struct PciProperties {
  Tagged<Kind> tag;
  std::array<std::uint32_t, 4> address{};
  std::array<std::uint64_t, 3> unused{};
};

struct CardProperties {
  Tagged<0x1> tag;
  DeviceProperties core;
  std::uint32_t tiles = 0;
  std::array<char, 384> unused{};
};

// Descriptions whose other fields are all 0 by default.
template <std::uint32_t Kind>
struct Description {
  Tagged<Kind> tag;
  // The ordinal of a queue group, for queues and lists.
  std::uint32_t first = 0;
  std::array<std::uint32_t, 4> rest{};
};
using ContextDescription = Description<0xd>;
using QueueDescription = Description<0xe>;
using ListDescription = Description<0xf>;
using MemoryDescription = Description<0x15>;

struct ModuleDescription {
  Tagged<0x1b> tag;
  std::uint32_t format = 0;
  std::size_t size = 0;
  const void* spirv = nullptr;
  const char* build_flags = "";
  const void* constants = nullptr;
};

struct KernelDescription {
  Tagged<0x1d> tag;
  std::uint32_t flags = 0;
  const char* name = nullptr;
};

using Count = std::uint32_t;
using GroupCount = std::array<std::uint32_t, 3>;

inline constexpr Count only_gpus = 1;
inline constexpr Count device_is_integrated = 1;
inline constexpr Count module_has_fp64 = 2;
inline constexpr Count group_computes = 1;

inline constexpr Call<Count> init{"zeInit"};
inline constexpr Call<Count*, Handle*> driver_get{"zeDriverGet"};
inline constexpr Call<Handle, DriverProperties*> driver_properties{"zeDriverGetProperties"};
inline constexpr Call<Handle, Count*, Handle*> device_get{"zeDeviceGet"};
inline constexpr Call<Handle, Count*, Handle*> sub_devices{"zeDeviceGetSubDevices"};
inline constexpr Call<Handle, DeviceProperties*> device_properties{"zeDeviceGetProperties"};
inline constexpr Call<Handle, PciProperties<0x10008>*> device_pci{"zeDevicePciGetPropertiesExt"};
inline constexpr Call<Handle, ModuleProperties*> module_properties{"zeDeviceGetModuleProperties"};
inline constexpr Call<Handle, Count*, QueueGroupProperties*> queue_groups{"zeDeviceGetCommandQueueGroupProperties"};
inline constexpr Call<Handle, const ContextDescription*, Handle*> context_create{"zeContextCreate"};
inline constexpr Call<Handle, Handle, const ModuleDescription*, Handle*, Handle*> module_create{"zeModuleCreate"};
inline constexpr Call<Handle, const KernelDescription*, Handle*> kernel_create{"zeKernelCreate"};
inline constexpr Call<Handle, Count, Count, Count> kernel_group_size{"zeKernelSetGroupSize"};
inline constexpr Call<Handle, Count, std::size_t, const void*> kernel_argument{"zeKernelSetArgumentValue"};
inline constexpr Call<Handle, const MemoryDescription*, std::size_t, std::size_t, Handle, void**> allocate{
    "zeMemAllocDevice"};
inline constexpr Call<Handle, Handle, const QueueDescription*, Handle*> queue_create{"zeCommandQueueCreate"};
inline constexpr Call<Handle, Handle, const ListDescription*, Handle*> list_create{"zeCommandListCreate"};
inline constexpr Call<Handle, void*, const void*, std::size_t, Handle, Count, Handle*> append_copy{
    "zeCommandListAppendMemoryCopy"};
inline constexpr Call<Handle> list_destroy{"zeCommandListDestroy"};
inline constexpr Call<Handle, void*> free_memory{"zeMemFree"};
inline constexpr Call<Handle, Count*, MemoryProperties*> memory_properties{"zeDeviceGetMemoryProperties"};
inline constexpr Call<Handle, Handle, const GroupCount*, Handle, Count, Handle*> append_launch{
    "zeCommandListAppendLaunchKernel"};
inline constexpr Call<Handle> list_close{"zeCommandListClose"};
inline constexpr Call<Handle, Count, Handle*, Handle> queue_execute{"zeCommandQueueExecuteCommandLists"};
inline constexpr Call<Handle, std::uint64_t> queue_synchronize{"zeCommandQueueSynchronize"};

// The management interface, from loader 1.9. It lists cards, whatever the mask.
inline constexpr Call<Count> management_init{"zesInit"};
inline constexpr Call<Count*, Handle*> management_drivers{"zesDriverGet"};
inline constexpr Call<Handle, Count*, Handle*> management_cards{"zesDeviceGet"};
inline constexpr Call<Handle, CardProperties*> card_properties{"zesDeviceGetProperties"};
inline constexpr Call<Handle, PciProperties<0x2>*> card_pci{"zesDevicePciGetProperties"};

// Asks for the count and then for the items. Throws CallFailed.
template <class Item, class... Parameters, class... Owner>
std::vector<Item> list_of(const Driver& driver, Call<Parameters...> call, Owner... owner) {
  Count count = 0;
  driver(call, owner..., &count, nullptr);
  std::vector<Item> items(count = std::min(count, 1024U));
  if (count > 0) driver(call, owner..., &count, items.data());
  return items;
}

}  // namespace gpuready::ze
