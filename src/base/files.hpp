#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <expected>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/descriptor.hpp"
#include "base/fields.hpp"

namespace gpuready {

enum class FileKind : std::uint8_t { regular, folder, link, other };

struct FileInfo {
  FileKind kind = FileKind::other;
  bool executable = false;
  std::uint64_t size_bytes = 0;
  // Device and inode: equal for two names of one file.
  std::pair<std::uint64_t, std::uint64_t> identity;
};

struct FileError {
  int number = 0;
  // Completes "FILE ...", as in "does not exist".
  std::string reason;

  static FileError from_errno(int number);
  [[nodiscard]] bool is_absent() const;
};

struct FolderEntry {
  std::string name;
  FileKind kind = FileKind::other;
};

// An open regular file.
class File : public ByteSource {
 public:
  File(Descriptor descriptor, FileInfo info) : descriptor_(std::move(descriptor)), info_(std::move(info)) {}

  [[nodiscard]] const FileInfo& info() const { return info_; }
  [[nodiscard]] std::uint64_t size() const override { return info_.size_bytes; }
  void read(std::uint64_t offset, std::size_t length, char* into) const override;

 private:
  Descriptor descriptor_;
  FileInfo info_;
};

// What a path looked like when it was consulted.
struct Sighting {
  std::string path;
  // The resolved name was used, rather than the content.
  bool by_name = false;
  std::string state;

  static Sighting of(const std::string& path);
  [[nodiscard]] bool still_holds() const;
  GPUREADY_FIELDS(path, by_name, state)
};

// Read-only access to the disk, from any thread. No call blocks on a FIFO or a device.
// Every path consulted is remembered, so that a result can be reused for exactly as long as they all stand.
class Files {
 public:
  static constexpr std::size_t largest_text_bytes = std::size_t{64} << 20U;

  // These follow symlinks.
  std::expected<FileInfo, FileError> info(const std::string& path);
  bool exists(const std::string& path) { return info(path).has_value(); }
  bool is_folder(const std::string& path);
  bool is_program(const std::string& path);
  // Ask this before opening what a user named: to open a pipe, even without waiting, can end its writer.
  bool is_regular(const std::string& path);
  std::expected<File, FileError> open(const std::string& path);
  // The first `most` bytes.
  std::expected<std::string, FileError> read(const std::string& path, std::size_t most = largest_text_bytes);
  // The trimmed content, or nothing if it cannot be read.
  std::string text(const std::string& path, std::size_t most = largest_text_bytes);
  // Sorted by name.
  std::expected<std::vector<FolderEntry>, FileError> list(const std::string& folder);
  // Sorted paths of the entries whose names match a shell pattern.
  std::vector<std::string> glob(const std::string& folder, const std::string& pattern);
  // Without symlinks, or the path itself if it leads nowhere.
  std::string real_path(const std::string& path);
  // The first executable of that name in a colon-separated list of folders.
  std::optional<std::string> find_program(std::string_view name, std::string_view search_path);

  // As a shell would: a name with a slash is a path. Empty if it is not found.
  std::string locate_program(const std::string& typed, std::string_view search_path);

  // Nothing if an answer may change unseen: a read failed, or a file is too fresh for its timestamp to tell.
  std::optional<std::vector<Sighting>> sightings();

 private:
  std::expected<std::pair<Descriptor, FileInfo>, FileError> open_as(const std::string& path, FileKind kind);
  std::expected<FileInfo, FileError> note(const std::string& path, int error, const struct stat& status);

  std::mutex mutex_;
  std::map<std::pair<std::string, bool>, std::string> seen_;
  bool settled_ = true;
};

}  // namespace gpuready
