#include "base/bytes.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuready {
namespace {

constexpr std::uint64_t smallest_read_bytes = 512;
constexpr std::uint64_t largest_read_bytes = std::uint64_t{256} << 20U;

}  // namespace

std::string_view string_at(std::string_view table, std::uint64_t offset) {
  if (offset >= table.size()) throw Damaged("has a name outside its string table");
  const auto rest = table.substr(offset);
  return rest.substr(0, rest.find('\0'));
}

void ByteReader::require(std::uint64_t offset, std::uint64_t length) const {
  if (offset > size_ || length > size_ - offset) {
    throw Damaged(formatted("is cut short or damaged: it refers to {} at offset {}, but has only {}",
                            counted(length, "byte"), offset, size_));
  }
}

ByteReader ByteReader::part(std::uint64_t offset, std::uint64_t length) const {
  require(offset, length);
  ByteReader part(*source_);
  part.start_ = start_ + offset;
  part.size_ = length;
  return part;
}

bool ByteReader::holds(std::uint64_t offset, std::uint64_t length) const {
  require(offset, length);
  return offset >= window_start_ && offset + length <= window_start_ + window_.size();
}

void ByteReader::fill(std::string& buffer, std::uint64_t offset, std::uint64_t length) const {
  if (length > largest_read_bytes) throw Damaged("has a table over the limit of " + size_text(largest_read_bytes));
  buffer.resize(length);
  source_->read(start_ + offset, length, buffer.data());
}

std::string_view ByteReader::view(std::uint64_t offset, std::uint64_t length) {
  if (!holds(offset, length)) {
    window_start_ = offset;
    fill(window_, offset, std::min(std::max(length, smallest_read_bytes), size_ - offset));
  }
  return std::string_view(window_).substr(offset - window_start_, length);
}

std::string ByteReader::copy(std::uint64_t offset, std::uint64_t length) {
  if (holds(offset, length)) return window_.substr(offset - window_start_, length);
  std::string bytes;
  fill(bytes, offset, length);
  return bytes;
}

std::string_view ByteReader::view_up_to(std::uint64_t offset, std::uint64_t length) {
  require(offset, 0);
  return view(offset, std::min(length, size_ - offset));
}

}  // namespace gpuready
