// A libhsakmt.so.1, the thin layer over /dev/kfd, so that AMD's real ROCr and HIP start without a GPU. It has one CPU
// node and one GPU node, whose queues accept every packet and execute none.
//   FAKE_KFD  target=90010, as KFD's gfx_target_version
#include <hsakmt.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <thread>

#include "script.hpp"

namespace {

using namespace std::chrono_literals;

constexpr auto done = HSAKMT_STATUS_SUCCESS;
constexpr HSAuint64 memory_bytes = HSAuint64{1} << 34U;

struct Allocations {
  std::mutex mutex;
  std::map<HSAuint64, HsaPointerInfo, std::greater<>> by_start;
};

Allocations& allocations() {
  static auto& all = *new Allocations;
  return all;
}

// An AQL packet, as far as completing it goes.
struct Packet {
  std::atomic<std::uint16_t> header;
  std::array<char, 54> body;
  // An amd_signal_t, whose second word is its value.
  std::atomic<std::int64_t>* completion;
};

void consume(std::span<Packet> ring, std::atomic<HSAuint64>* read, const std::atomic<HSAuint64>* written) {
  constexpr std::uint16_t invalid = 1;
  for (;;) {
    auto& packet = ring[*read % ring.size()];
    if (*read >= *written || (packet.header & 0xffU) == invalid) {
      std::this_thread::sleep_for(500us);
      continue;
    }
    auto* completion = packet.completion;
    packet.header = invalid;
    ++*read;
    if (completion != nullptr) --completion[1];
  }
}

HSAKMT_STATUS pause_briefly() {
  std::this_thread::sleep_for(1ms);
  return done;
}

}  // namespace

FAKE_EXPORT HSAKMT_STATUS hsaKmtGetVersion(HsaVersionInfo* version) {
  *version = {.KernelInterfaceMajorVersion = 1, .KernelInterfaceMinorVersion = 6};
  return done;
}

FAKE_EXPORT HSAKMT_STATUS hsaKmtAcquireSystemProperties(HsaSystemProperties* system) {
  *system = {.NumNodes = 2};
  return done;
}

FAKE_EXPORT HSAKMT_STATUS hsaKmtGetNodeProperties(HSAuint32 number, HsaNodeProperties* node) {
  *node = {.NumCPUCores = 2, .NumMemoryBanks = 1, .NumCaches = 1, .NumIOLinks = 1};
  if (number == 0) return done;
  const auto target = static_cast<unsigned>(fake::Script("FAKE_KFD").number("target", 90010));
  node->EngineId.ui32 = {.uCode = 500,
                         .Major = target / 10000 & 0x3fU,
                         .Minor = target / 100 % 100 & 0xffU,
                         .Stepping = target % 100 & 0xffU};
  node->NumCPUCores = 0;
  node->NumMemoryBanks = 3;
  node->NumFComputeCores = 16;
  node->NumSIMDPerCU = node->NumCUPerArray = 4;
  node->NumShaderBanks = node->NumArrays = 1;
  node->WaveFrontSize = node->LDSSizeInKB = 64;
  node->MaxWavesPerSIMD = node->NumCpQueues = 8;
  node->MaxSlotsScratchCU = 32;
  node->VendorId = 0x1002;
  node->DeviceId = 0x740f;
  node->LocationId = 0xc100;
  node->LocalMemSize = memory_bytes;
  node->MaxEngineClockMhzFCompute = 1700;
  node->Capability.ui32.DoorbellType = 2;
  std::ranges::copy("stand-in", node->MarketingName);
  return done;
}

FAKE_EXPORT HSAKMT_STATUS hsaKmtGetNodeMemoryProperties(HSAuint32 node, HSAuint32 count, HsaMemoryProperties* banks) {
  const auto bank = [](HSA_HEAPTYPE kind, HSAuint64 bytes, HSAuint64 base) {
    HsaMemoryProperties properties{.HeapType = kind, .Width = 64, .VirtualBaseAddress = base};
    properties.SizeInBytes = bytes;
    return properties;
  };
  const std::array all{bank(node == 0 ? HSA_HEAPTYPE_SYSTEM : HSA_HEAPTYPE_FRAME_BUFFER_PUBLIC, memory_bytes, 0),
                       bank(HSA_HEAPTYPE_GPU_LDS, 65536, HSAuint64{1} << 48U),
                       bank(HSA_HEAPTYPE_GPU_SCRATCH, HSAuint64{1} << 32U, HSAuint64{2} << 48U)};
  std::ranges::copy(std::span(all).first(count), banks);
  return done;
}

FAKE_EXPORT HSAKMT_STATUS hsaKmtGetNodeCacheProperties(HSAuint32 node, HSAuint32 /*processor*/, HSAuint32 /*count*/,
                                                       HsaCacheProperties* cache) {
  *cache = {.CacheLevel = 1, .CacheSize = 16, .CacheLineSize = 64};
  cache->CacheType.ui32 = {.Data = 1, .CPU = node == 0, .HSACU = node != 0};
  return done;
}

FAKE_EXPORT HSAKMT_STATUS hsaKmtGetNodeIoLinkProperties(HSAuint32 node, HSAuint32 /*count*/,
                                                        HsaIoLinkProperties* link) {
  *link = {.IoLinkType = HSA_IOLINKTYPE_PCIEXPRESS, .NodeFrom = node, .NodeTo = 1 - node, .Weight = 20};
  return done;
}

FAKE_EXPORT HSAKMT_STATUS hsaKmtAllocMemory(HSAuint32 node, HSAuint64 bytes, HsaMemFlags flags, void** address) {
  constexpr std::size_t alignment = 2U << 20U;
  std::size_t room = bytes + alignment;
  *address = mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (*address == MAP_FAILED) return HSAKMT_STATUS_NO_MEMORY;
  const auto start = reinterpret_cast<HSAuint64>(std::align(alignment, bytes, *address, room));
  const std::scoped_lock lock(allocations().mutex);
  allocations().by_start[start] = {.Type = HSA_POINTER_ALLOCATED,
                                   .Node = node,
                                   .MemFlags = flags,
                                   .CPUAddress = *address,
                                   .GPUAddress = start,
                                   .SizeInBytes = bytes};
  return done;
}

FAKE_EXPORT HSAKMT_STATUS hsaKmtQueryPointerInfo(const void* pointer, HsaPointerInfo* info) {
  const auto address = reinterpret_cast<HSAuint64>(pointer);
  const std::scoped_lock lock(allocations().mutex);
  const auto found = allocations().by_start.lower_bound(address);
  const bool is_known = found != allocations().by_start.end() && address - found->first < found->second.SizeInBytes;
  *info = is_known ? found->second : HsaPointerInfo{};
  return is_known ? done : HSAKMT_STATUS_ERROR;
}

FAKE_EXPORT HSAKMT_STATUS hsaKmtMapMemoryToGPU(void* address, HSAuint64 /*bytes*/, HSAuint64* on_device) {
  if (on_device != nullptr) *on_device = reinterpret_cast<HSAuint64>(address);
  return done;
}

FAKE_EXPORT HSAKMT_STATUS hsaKmtMapMemoryToGPUNodes(void* address, HSAuint64 bytes, HSAuint64* on_device,
                                                    HsaMemMapFlags /*flags*/, HSAuint64 /*count*/,
                                                    HSAuint32* /*nodes*/) {
  return hsaKmtMapMemoryToGPU(address, bytes, on_device);
}

FAKE_EXPORT HSAKMT_STATUS hsaKmtGetClockCounters(HSAuint32 /*node*/, HsaClockCounters* clocks) {
  const auto now = static_cast<HSAuint64>(std::chrono::steady_clock::now().time_since_epoch() / 1ns);
  *clocks = {now, now, now, 1'000'000'000};
  return done;
}

FAKE_EXPORT HSAKMT_STATUS hsaKmtCreateEvent(HsaEventDescriptor* /*kind*/, bool /*is_manual*/, bool /*is_set*/,
                                            HsaEvent** event) {
  *event = new HsaEvent{};
  return done;
}

FAKE_EXPORT HSAKMT_STATUS hsaKmtWaitOnEvent(HsaEvent* /*event*/, HSAuint32 /*milliseconds*/) { return pause_briefly(); }

FAKE_EXPORT HSAKMT_STATUS hsaKmtWaitOnMultipleEvents(HsaEvent** /*events*/, HSAuint32 /*count*/, bool /*for_all*/,
                                                     HSAuint32 /*milliseconds*/) {
  return pause_briefly();
}

FAKE_EXPORT HSAKMT_STATUS hsaKmtGetXNACKMode(HSAint32* is_on) {
  *is_on = 0;
  return done;
}

FAKE_EXPORT HSAKMT_STATUS hsaKmtCreateQueue(HSAuint32 /*node*/, HSA_QUEUE_TYPE kind, HSAuint32 /*share*/,
                                            HSA_QUEUE_PRIORITY /*priority*/, void* ring, HSAuint64 bytes,
                                            HsaEvent* /*event*/, HsaQueueResource* queue) {
  if (kind != HSA_QUEUE_COMPUTE_AQL) return HSAKMT_STATUS_NOT_SUPPORTED;
  queue->Queue_DoorBell_aql = new HSAuint64{};
  queue->QueueId = reinterpret_cast<HSAuint64>(ring);
  std::thread(consume, std::span(static_cast<Packet*>(ring), bytes / sizeof(Packet)),
              reinterpret_cast<std::atomic<HSAuint64>*>(queue->Queue_read_ptr_aql),
              reinterpret_cast<std::atomic<HSAuint64>*>(queue->Queue_write_ptr_aql))
      .detach();
  return done;
}

// The rest of what ROCr links to has nothing to do here.
#define SUCCEEDS(name)                                       \
  FAKE_EXPORT int succeeds_##name() __asm__("hsaKmt" #name); \
  int succeeds_##name() { return 0; }

SUCCEEDS(AllocQueueGWS)
SUCCEEDS(CloseKFD)
SUCCEEDS(DeregisterMemory)
SUCCEEDS(DestroyEvent)
SUCCEEDS(DestroyQueue)
SUCCEEDS(FreeMemory)
SUCCEEDS(GetTileConfig)
SUCCEEDS(OpenKFD)
SUCCEEDS(RegisterGraphicsHandleToNodes)
SUCCEEDS(RegisterMemoryWithFlags)
SUCCEEDS(RegisterSharedHandle)
SUCCEEDS(RegisterSharedHandleToNodes)
SUCCEEDS(ReleaseSystemProperties)
SUCCEEDS(RuntimeDisable)
SUCCEEDS(RuntimeEnable)
SUCCEEDS(SVMGetAttr)
SUCCEEDS(SVMSetAttr)
SUCCEEDS(SetEvent)
SUCCEEDS(SetMemoryPolicy)
SUCCEEDS(SetMemoryUserData)
SUCCEEDS(SetQueueCUMask)
SUCCEEDS(SetTrapHandler)
SUCCEEDS(SetXNACKMode)
SUCCEEDS(ShareMemory)
SUCCEEDS(UnmapMemoryToGPU)
SUCCEEDS(UpdateQueue)
