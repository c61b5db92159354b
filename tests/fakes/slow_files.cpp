// For LD_PRELOAD: counts file operations and delays each, as a network file system would.
//   SLOW_FILES_MICROSECONDS  the delay
//   SLOW_FILES_UNDER         only paths with this start, and descriptors opened from them, are slow
//   SLOW_FILES_COUNT         a file that gains one byte for each operation
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "script.hpp"

namespace {

std::array<std::atomic<bool>, 4096> slow_descriptors;

template <class Function>
Function* real(Function* /*like*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

const char* setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool wait_if(bool is_slow) {
  if (!is_slow) return false;
  static const int counter =
      openat(AT_FDCWD, setting("SLOW_FILES_COUNT"), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (counter >= 0) dprintf(counter, ".");
  usleep(static_cast<useconds_t>(std::strtoul(setting("SLOW_FILES_MICROSECONDS"), nullptr, 10)));
  return true;
}

bool wait_for(const char* path) { return wait_if(std::string_view(path).starts_with(setting("SLOW_FILES_UNDER"))); }
bool wait_for(int descriptor) {
  return wait_if(descriptor >= 0 && descriptor < 4096 && slow_descriptors.at(descriptor));
}

int open_slowly(const char* path, int flags, va_list rest) {
  const bool is_slow = wait_for(path);
  const int descriptor = openat(AT_FDCWD, path, flags, (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0);
  if (descriptor >= 0 && descriptor < 4096) slow_descriptors.at(descriptor) = is_slow;
  // The listing is a request of its own.
  wait_if(is_slow && descriptor >= 0 && (flags & O_DIRECTORY) != 0);
  return descriptor;
}

}  // namespace

// Symbols are named for the assembler, because glibc declares these differently from release to release.
#define SLOW(name) slow_##name
#define DEFINE_OPEN(name)                                           \
  FAKE_EXPORT int SLOW(name)(const char*, int, ...) __asm__(#name); \
  int SLOW(name)(const char* path, int flags, ...) {                \
    va_list rest;                                                   \
    va_start(rest, flags);                                          \
    const int descriptor = open_slowly(path, flags, rest);          \
    va_end(rest);                                                   \
    return descriptor;                                              \
  }
DEFINE_OPEN(open)
DEFINE_OPEN(open64)

// Each of these takes at most four integers or pointers, of which the one at `which` says whether it is slow.
#define DEFINE_CALL(name, Type, which)                                \
  FAKE_EXPORT long SLOW(name)(long, long, long, long) __asm__(#name); \
  long SLOW(name)(long first, long second, long third, long fourth) { \
    static auto* const call = real(SLOW(name), #name);                \
    wait_for((Type)(which)); /* NOLINT(performance-no-int-to-ptr) */  \
    return call(first, second, third, fourth);                        \
  }
DEFINE_CALL(read, int, first)
DEFINE_CALL(pread, int, first)
DEFINE_CALL(pread64, int, first)
DEFINE_CALL(stat, const char*, first)
DEFINE_CALL(stat64, const char*, first)
DEFINE_CALL(__xstat, const char*, second)
DEFINE_CALL(__xstat64, const char*, second)
DEFINE_CALL(opendir, const char*, first)
DEFINE_CALL(realpath, const char*, first)
