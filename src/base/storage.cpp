#include "base/storage.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <random>
#include <system_error>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "base/paths.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"

namespace gpuready {
namespace {

// Returns errno.
int write_and_rename(const std::string& path, std::string_view content, mode_t mode, bool keeps_mode, bool syncs) {
  // Over a limit on file size, the write should fail rather than end the process.
  const HeldSignals held({SIGINT, SIGTERM, SIGHUP, SIGXFSZ});
  const auto temporary = formatted("{}/.gpuready-{:08x}{:08x}", parent_of(path), std::random_device{}(), getpid());
  // A file with no name yet leaves nothing behind even after SIGKILL. Network file systems have none.
  Descriptor file(open(parent_of(path).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  const auto handle = formatted("/proc/self/fd/{}", file.number());
  const bool is_unnamed = file && access(handle.c_str(), F_OK) == 0;
  if (!is_unnamed) file = Descriptor(open(temporary.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
  if (!file) return errno;
  if (keeps_mode) fchmod(file.number(), mode);
  if (write_all(file.number(), content) && (!syncs || fsync(file.number()) == 0) &&
      (!is_unnamed || linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, temporary.c_str(), AT_SYMLINK_FOLLOW) == 0) &&
      rename(temporary.c_str(), path.c_str()) == 0)
    return 0;
  const int error = errno;
  unlink(temporary.c_str());
  if (error == EFBIG) HeldSignals::discard(SIGXFSZ);
  return error;
}

}  // namespace

std::expected<void, std::string> replace_file(const std::string& path, std::string_view content, mode_t mode) {
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  int error = 0;
  if (exists && !S_ISREG(old.st_mode)) {
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
    if (!file || !write_all(file.number(), content)) error = errno;
  } else if (exists && access(path.c_str(), W_OK) != 0) {
    error = errno;
  } else {
    error = write_and_rename(Files().real_path(path), content, exists ? old.st_mode & 0777U : mode, exists, true);
  }
  if (error == 0) return {};
  return std::unexpected("could not be written: " + lower(std::generic_category().message(error)));
}

bool replace_scratch_file(const std::string& path, std::string_view content) {
  return write_and_rename(path, content, 0600, false, false) == 0;
}

bool make_folders(const std::string& base, std::string_view relative) {
  auto path = base;
  for (const auto name : words(relative, "/")) mkdir((path = path_in(path, name)).c_str(), 0700);
  return Files().is_folder(path);
}

}  // namespace gpuready
