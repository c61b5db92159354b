// For LD_PRELOAD: as much of Linux's xe driver as Intel's real user-space driver needs to list Max cards. Nothing runs.
//   FAKE_XE        the tiles of each card, as in "2,2"; a card written as "x2" may not be opened
//   FAKE_XE_LINKS  a folder that stands for /dev/dri/by-path. Card N is at PCI bus 0x18 + N.
// The layouts are those of drm/xe_drm.h.
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "script.hpp"

namespace {

// The tiles of the card behind each descriptor, or 0.
std::array<unsigned, 4096> tiles_behind;
std::uint32_t next_handle = 1;

template <class Field>
Field& field(void* structure, std::size_t offset) {
  return *reinterpret_cast<Field*>(static_cast<char*>(structure) + offset);
}

int open_card(std::string_view path) {
  std::string_view cards = std::getenv("FAKE_XE");
  for (auto card = std::strtoul(path.substr(path.find(':') + 1).data(), nullptr, 16) - 0x18;
       card > 0 && cards.contains(','); --card) {
    cards.remove_prefix(cards.find(',') + 1);
  }
  errno = path.contains("by-path/pci-") ? EPERM : ENOENT;
  if (cards.starts_with('x') || errno == ENOENT) return -1;
  const int descriptor = memfd_create("xe", 0);
  tiles_behind.at(descriptor) = cards[0] - '0';
  return ftruncate(descriptor, std::int64_t{1} << 46U) == 0 ? descriptor : -1;
}

// Fills `answer`, and returns its length.
std::size_t describe(std::uint32_t query, std::size_t tiles, void* answer) {
  auto& count = field<std::uint32_t>(answer, 0);
  const auto item = [&](std::size_t index, std::size_t bytes) {
    return static_cast<char*>(answer) + 8 + (index * bytes);
  };
  switch (query) {
    case 0:  // engines: four that compute and nine that copy
      for (; count < 13 * tiles; ++count) {
        const auto engine = static_cast<std::uint16_t>(count % 13);
        field<std::array<std::uint16_t, 3>>(item(count, 32), 0) = {
            static_cast<std::uint16_t>(engine < 4 ? 4 : 1),
            static_cast<std::uint16_t>(engine < 4 ? engine : engine - 4), static_cast<std::uint16_t>(count / 13)};
      }
      return 8 + (std::size_t{count} * 32);
    case 1:  // memory regions: the host's, then one for each tile
      for (; count <= tiles; ++count) {
        field<std::array<std::uint16_t, 2>>(item(count, 88), 0) = {static_cast<std::uint16_t>(count > 0),
                                                                   static_cast<std::uint16_t>(count)};
        field<std::uint32_t>(item(count, 88), 4) = count > 0 ? 65536 : 4096;
        field<std::uint64_t>(item(count, 88), 8) = field<std::uint64_t>(item(count, 88), 24) = std::uint64_t{64} << 30U;
      }
      return 8 + (std::size_t{count} * 88);
    case 2:  // configuration: device id and revision, flags, alignment, address bits, priority
      count = 5;
      field<std::array<std::uint64_t, 5>>(answer, 8) = {(tiles == 1 ? 0x0bdaU : 0x0bd5U) | 0x2f0000U, 1, 65536, 57, 2};
      return 48;
    case 3:  // one GT for each tile
      for (; count < tiles; ++count) {
        field<std::uint16_t>(item(count, 96), 2) = field<std::uint16_t>(item(count, 96), 4) =
            static_cast<std::uint16_t>(count);
        field<std::uint32_t>(item(count, 96), 12) = 12'500'000;
        field<std::array<std::uint64_t, 2>>(item(count, 96), 16) = {2U << count, ((2U << tiles) - 1) ^ (2U << count)};
      }
      return 8 + (std::size_t{count} * 96);
    case 5:  // topology masks: geometry, compute, execution units
      for (std::size_t index = 0; index < 3 * tiles; ++index) {
        field<std::array<std::uint16_t, 4>>(answer, index * 16) = {
            static_cast<std::uint16_t>(index / 3), std::array<std::uint16_t, 3>{1, 2, 5}.at(index % 3), 8, 0};
        field<std::uint64_t>(answer, (index * 16) + 8) =
            std::array<std::uint64_t, 3>{0, ~std::uint64_t{0}, 255}.at(index % 3);
      }
      return 48 * tiles;
    default:
      return 0;
  }
}

int answer_query(std::size_t tiles, void* request) {
  std::array<std::uint64_t, 1024> answer{};
  const auto query = field<std::uint32_t>(request, 8);
  errno = EINVAL;
  if (query > 5) return -1;
  const auto length = describe(query, tiles, answer.data());
  if (field<std::uint32_t>(request, 12) != 0 && field<void*>(request, 16) != nullptr)
    std::memcpy(field<void*>(request, 16), answer.data(), length);
  field<std::uint32_t>(request, 12) = static_cast<std::uint32_t>(length);
  return 0;
}

// A bind is done when its user fences have been written.
void signal_fences(void* bind) {
  for (std::size_t index = 0; index < field<std::uint32_t>(bind, 108); ++index) {
    auto* sync = field<char*>(bind, 112) + (index * 48);
    if (field<std::uint32_t>(sync, 8) == 2 && field<void*>(sync, 16) != nullptr)
      *field<std::uint64_t*>(sync, 16) = field<std::uint64_t>(sync, 24);
  }
}

}  // namespace

// Symbols are named for the assembler, so that they do not clash with glibc's declarations.
#define DEFINE_OPEN(name)                                                                   \
  FAKE_EXPORT int xe_##name(const char*, int, int) __asm__(#name);                          \
  int xe_##name(const char* path, int flags, int mode) {                                    \
    if (std::string_view(path).starts_with("/dev/dri/")) return open_card(path);            \
    const auto descriptor = static_cast<int>(syscall(SYS_openat, -100, path, flags, mode)); \
    if (descriptor >= 0 && descriptor < 4096) tiles_behind.at(descriptor) = 0;              \
    return descriptor;                                                                      \
  }
DEFINE_OPEN(open)
DEFINE_OPEN(open64)
DEFINE_OPEN(__open_2)
DEFINE_OPEN(__open64_2)

FAKE_EXPORT void* opendir(const char* path) {
  const auto real = reinterpret_cast<void* (*)(const char*)>(dlsym(RTLD_NEXT, "opendir"));
  return real(path == std::string_view("/dev/dri/by-path") ? std::getenv("FAKE_XE_LINKS") : path);
}

FAKE_EXPORT int ioctl(int descriptor, unsigned long code, void* request) {
  if (descriptor < 0 || descriptor >= 4096 || tiles_behind.at(descriptor) == 0)
    return static_cast<int>(syscall(SYS_ioctl, descriptor, code, request));
  const auto number = code & 0xffU;
  if (number == 0x00) {  // version
    if (field<char*>(request, 24) != nullptr && field<std::size_t>(request, 16) > 2)
      std::memcpy(field<char*>(request, 24), "xe", 3);
    field<std::size_t>(request, 16) = 2;
  }
  if (number == 0x40) return answer_query(tiles_behind.at(descriptor), request);
  if (number == 0x41) field<std::uint32_t>(request, 28) = next_handle++;  // create a buffer
  if (number == 0x42)
    field<std::uint64_t>(request, 16) = std::uint64_t{field<std::uint32_t>(request, 8)} << 30U;  // map it
  if (number == 0x43) field<std::uint32_t>(request, 12) = next_handle++;  // create an address space
  if (number == 0x45) signal_fences(request);
  if (number == 0x46) field<std::uint32_t>(request, 20) = next_handle++;  // create a queue
  return 0;
}
