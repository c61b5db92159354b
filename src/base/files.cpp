#include "base/files.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <climits>
#include <ctime>
#include <memory>
#include <system_error>

#include "base/paths.hpp"
#include "base/text.hpp"

namespace gpuready {
namespace {

// Lustre keeps whole seconds, so a file changed this recently could change again with the same timestamp.
constexpr std::time_t settling_seconds = 2;

FileKind kind_of(mode_t mode) {
  if (S_ISREG(mode)) return FileKind::regular;
  if (S_ISDIR(mode)) return FileKind::folder;
  return S_ISLNK(mode) ? FileKind::link : FileKind::other;
}

// The device number is left out: it differs between the clients of one network file system.
std::string state_of(int error, const struct stat& status) {
  if (error != 0) return std::to_string(error);
  const std::array<std::int64_t, 6> parts{static_cast<std::int64_t>(status.st_ino),
                                          status.st_size,
                                          status.st_mtim.tv_sec,
                                          status.st_mtim.tv_nsec,
                                          status.st_ctim.tv_sec,
                                          status.st_ctim.tv_nsec};
  std::string state(sizeof parts, '\0');
  std::memcpy(state.data(), parts.data(), sizeof parts);
  return state;
}

std::string resolve(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

}  // namespace

FileError FileError::from_errno(int number) {
  if (number == ENOENT || number == ENOTDIR) return {.number = number, .reason = "does not exist"};
  return {.number = number, .reason = "cannot be read: " + lower(std::generic_category().message(number))};
}

bool FileError::is_absent() const { return number == ENOENT || number == ENOTDIR; }

void File::read(std::uint64_t offset, std::size_t length, char* into) const {
  for (std::size_t done = 0; done < length;) {
    const auto got =
        TEMP_FAILURE_RETRY(pread(descriptor_.number(), into + done, length - done, static_cast<off_t>(offset + done)));
    if (got <= 0) throw Damaged(got == 0 ? "shrank while it was read" : FileError::from_errno(errno).reason);
    done += static_cast<std::size_t>(got);
  }
}

Sighting Sighting::of(const std::string& path) {
  struct stat status{};
  const int error = stat(path.c_str(), &status) == 0 ? 0 : errno;
  return {.path = path, .state = state_of(error, status)};
}

bool Sighting::still_holds() const { return state == (by_name ? resolve(path) : of(path).state); }

std::expected<FileInfo, FileError> Files::note(const std::string& path, int error, const struct stat& status) {
  // These say nothing of the file, and must not pass for damage.
  if (error == EMFILE || error == ENFILE || error == ENOMEM)
    throw std::system_error(error, std::generic_category(), path);
  auto state = state_of(error, status);
  const bool settled = error == 0 ? status.st_ctime + settling_seconds < std::time(nullptr)
                                  : error == ENOENT || error == ENOTDIR || error == EACCES;
  {
    const std::scoped_lock lock(mutex_);
    const auto [place, added] = seen_.try_emplace({path, false}, state);
    settled_ = settled_ && settled && (added || place->second == state);
  }
  if (error != 0) return std::unexpected(FileError::from_errno(error));
  return FileInfo{.kind = kind_of(status.st_mode),
                  .executable = (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0,
                  .size_bytes = static_cast<std::uint64_t>(status.st_size),
                  .identity = {status.st_dev, status.st_ino}};
}

std::expected<FileInfo, FileError> Files::info(const std::string& path) {
  struct stat status{};
  const int error = stat(path.c_str(), &status) == 0 ? 0 : errno;
  return note(path, error, status);
}

bool Files::is_folder(const std::string& path) {
  const auto found = info(path);
  return found && found->kind == FileKind::folder;
}

bool Files::is_regular(const std::string& path) {
  const auto found = info(path);
  return found && found->kind == FileKind::regular;
}

bool Files::is_program(const std::string& path) {
  const auto found = info(path);
  return found && found->kind == FileKind::regular && found->executable;
}

std::expected<std::pair<Descriptor, FileInfo>, FileError> Files::open_as(const std::string& path, FileKind kind) {
  const int only_folder = kind == FileKind::folder ? O_DIRECTORY : 0;
  Descriptor descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | only_folder));
  struct stat status{};
  const int error = descriptor && fstat(descriptor.number(), &status) == 0 ? 0 : errno;
  // Whether it may be opened changes only with its mode, or with the user's groups.
  const bool is_closed = (error == EACCES || error == ENOTDIR) && info(path).has_value();
  const auto found = is_closed ? std::unexpected(FileError::from_errno(error)) : note(path, error, status);
  if (!found) return std::unexpected(found.error());
  if (found->kind != kind) {
    const auto* what = found->kind == FileKind::folder ? "a folder" : "a pipe, socket or device";
    return std::unexpected(FileError{.number = EINVAL, .reason = formatted("is {}, not a regular file", what)});
  }
  return std::pair{std::move(descriptor), *found};
}

std::expected<File, FileError> Files::open(const std::string& path) {
  auto opened = open_as(path, FileKind::regular);
  if (!opened) return std::unexpected(opened.error());
  // Read-ahead would pull in most of a library for the sake of its scattered headers.
  constexpr std::uint64_t worth_advising_bytes = 8U << 20U;
  if (opened->second.size_bytes > worth_advising_bytes) posix_fadvise(opened->first.number(), 0, 0, POSIX_FADV_RANDOM);
  return File(std::move(opened->first), opened->second);
}

std::expected<std::string, FileError> Files::read(const std::string& path, std::size_t most) {
  const auto opened = open_as(path, FileKind::regular);
  if (!opened) return std::unexpected(opened.error());
  // Files in /proc and /sys report no true size, so only a short read marks their end.
  const auto reported = opened->second.size_bytes;
  std::string content;
  while (content.size() < most && (reported == 0 || content.size() < reported)) {
    const auto had = content.size();
    content.resize(std::min<std::uint64_t>(most, std::max<std::uint64_t>(reported, (had * 2) + 4096)));
    const auto got = TEMP_FAILURE_RETRY(::read(opened->first.number(), &content[had], content.size() - had));
    if (got < 0) return std::unexpected(note(path, errno, {}).error());
    content.resize(had + static_cast<std::size_t>(got));
    if (got == 0) break;
  }
  return content;
}

std::string Files::text(const std::string& path, std::size_t most) {
  return std::string(trim(read(path, most).value_or("")));
}

std::expected<std::vector<FolderEntry>, FileError> Files::list(const std::string& folder) {
  const auto opened = open_as(folder, FileKind::folder);
  if (!opened) return std::unexpected(opened.error());
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(fdopendir(dup(opened->first.number())), closedir);
  if (!stream) return std::unexpected(note(folder, errno, {}).error());
  std::vector<FolderEntry> entries;
  while (const dirent* entry = readdir(stream.get())) {
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    struct stat status{};
    status.st_mode = DTTOIF(entry->d_type);
    if (entry->d_type == DT_UNKNOWN) fstatat(dirfd(stream.get()), entry->d_name, &status, AT_SYMLINK_NOFOLLOW);
    entries.push_back({.name = std::string(name), .kind = kind_of(status.st_mode)});
  }
  std::ranges::sort(entries, {}, &FolderEntry::name);
  return entries;
}

std::vector<std::string> Files::glob(const std::string& folder, const std::string& pattern) {
  std::vector<std::string> paths;
  for (const auto& entry : list(folder).value_or(std::vector<FolderEntry>{})) {
    if (matches(pattern, entry.name)) paths.push_back(path_in(folder, entry.name));
  }
  return paths;
}

std::string Files::real_path(const std::string& path) {
  auto resolved = resolve(path);
  const std::scoped_lock lock(mutex_);
  seen_.try_emplace({path, true}, resolved);
  return resolved;
}

std::optional<std::string> Files::find_program(std::string_view name, std::string_view search_path) {
  for (const auto folder : words(search_path, ":")) {
    if (auto path = path_in(folder, name); is_program(path)) return path;
  }
  return std::nullopt;
}

std::string Files::locate_program(const std::string& typed, std::string_view search_path) {
  if (typed.contains('/')) return typed;
  for (const auto folder : split(search_path, ':')) {
    if (auto path = path_in(folder.empty() ? "." : folder, typed); is_program(path)) return path;
  }
  return "";
}

std::optional<std::vector<Sighting>> Files::sightings() {
  const std::scoped_lock lock(mutex_);
  if (!settled_) return std::nullopt;
  std::vector<Sighting> all;
  all.reserve(seen_.size());
  for (const auto& [key, state] : seen_) all.push_back({.path = key.first, .by_name = key.second, .state = state});
  return all;
}

}  // namespace gpuready
