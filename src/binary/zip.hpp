// Wheels are zip files. Members are read in place: nothing is written to disk.
#pragma once

#include <memory>
#include <vector>

#include "base/bytes.hpp"

namespace gpuready {

struct ZipEntry {
  std::string name;
  std::uint16_t method = 0;
  std::uint64_t stored_bytes = 0;
  std::uint64_t size_bytes = 0;
  std::uint64_t header_offset = 0;
};

// These throw Damaged.
std::vector<ZipEntry> read_zip_directory(ByteReader& zip);
// For one thread. The source that `zip` reads must outlive it.
std::unique_ptr<ByteSource> open_zip_member(const ByteReader& zip, const ZipEntry& entry);

}  // namespace gpuready
