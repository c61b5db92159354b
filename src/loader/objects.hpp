#pragma once

#include <memory>

#include "base/files.hpp"
#include "base/memo.hpp"
#include "binary/binary.hpp"
#include "binary/linkage.hpp"
#include "binary/offload.hpp"

namespace gpuready {

// An ELF file as the loader sees it.
struct Object {
  // It could not be opened, so the loader would look elsewhere.
  std::optional<FileError> error;
  // It is no valid ELF file, so the loader would stop. Completes "FILE ...".
  std::optional<std::string> damage;
  Elf elf;
  // Null if it is unusable, or has no section table to find its needs by.
  std::unique_ptr<Linkage> linkage;
  std::uint64_t size_bytes = 0;

  [[nodiscard]] bool is_usable() const { return !error && !damage; }
  [[nodiscard]] bool has_device_code() const {
    return elf.section(".nv_fatbin") != nullptr || has_offload_sections(elf);
  }
  [[nodiscard]] bool needs(std::string_view prefix) const;
};

// Reads each file and folder once, for any number of threads.
class Objects {
 public:
  explicit Objects(Files& files) : files_(&files) {}

  // Every name of one file gives the same Object.
  const Object& get(const std::string& path);
  // Reads those not yet read, side by side.
  void prefetch(Strings paths);
  // The error completes "FILE ...".
  const std::expected<DeviceCode, std::string>& device_code(const std::string& path, Coverage coverage);
  // False only if the folder is known not to have such an entry. One listing answers for every library.
  bool may_hold(const std::string& folder, std::string_view name);

  [[nodiscard]] Files& files() const { return *files_; }

 private:
  Files* files_;
  Memo<std::string, const Object*> by_path_;
  Memo<std::string, Object> unopened_;
  Memo<std::pair<std::uint64_t, std::uint64_t>, Object> by_identity_;
  Memo<std::pair<const Object*, Coverage>, std::expected<DeviceCode, std::string>> code_;
  Memo<std::string, std::expected<std::vector<FolderEntry>, FileError>> folders_;
};

}  // namespace gpuready
