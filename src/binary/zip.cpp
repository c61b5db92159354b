#include "binary/zip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.hpp"

namespace gpuready {
namespace {

constexpr std::uint16_t method_stored = 0;
constexpr std::uint16_t method_deflated = 8;
constexpr std::uint64_t largest_member_bytes = std::uint64_t{16} << 30U;

class StoredMember : public ByteSource {
 public:
  explicit StoredMember(ByteReader content) : content_(std::move(content)) {}
  [[nodiscard]] std::uint64_t size() const override { return content_.size(); }
  [[nodiscard]] bool is_random_access() const override { return false; }
  void read(std::uint64_t offset, std::size_t length, char* into) const override {
    std::ranges::copy(content_.view(offset, length), into);
  }

 private:
  mutable ByteReader content_;
};

// Owns an inflate state. zlib's state points back at its stream, so this never moves.
class Inflater {
 public:
  Inflater() { inflateInit2(&stream_, -MAX_WBITS); }
  explicit Inflater(Inflater* original) { inflateCopy(&stream_, &original->stream_); }
  Inflater(const Inflater&) = delete;
  Inflater(Inflater&&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  Inflater& operator=(Inflater&&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  [[nodiscard]] std::uint64_t position() const { return stream_.total_out; }

  void read(ByteReader& compressed, std::size_t length, char* into) {
    constexpr std::uint64_t input_bytes = 256U << 10U;
    stream_.next_out = reinterpret_cast<Bytef*>(into);
    stream_.avail_out = static_cast<uInt>(length);
    while (stream_.avail_out > 0) {
      const auto skipped = stream_.total_in % input_bytes;
      const auto input = compressed.view_up_to(stream_.total_in - skipped, input_bytes).substr(skipped);
      stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
      stream_.avail_in = static_cast<uInt>(input.size());
      const int result = inflate(&stream_, Z_NO_FLUSH);
      if (result != Z_OK && (result != Z_STREAM_END || stream_.avail_out > 0)) throw Damaged("cannot be decompressed");
    }
  }

 private:
  z_stream stream_{};
};

// Deflate only runs forward. States saved on the way to an ELF file's section table, at its end, make going back cheap.
class DeflatedMember : public ByteSource {
 public:
  DeflatedMember(ByteReader compressed, std::uint64_t size)
      : compressed_(std::move(compressed)), size_(size), spacing_(std::max<std::uint64_t>(size / 512, 64U << 10U)) {
    saved_.try_emplace(0);
  }
  [[nodiscard]] std::uint64_t size() const override { return size_; }
  [[nodiscard]] bool is_random_access() const override { return false; }

  void read(std::uint64_t offset, std::size_t length, char* into) const override {
    auto& [nearest, state] = *std::prev(saved_.upper_bound(offset));
    if (!current_ || current_->position() > offset || current_->position() < nearest) {
      current_ = std::make_unique<Inflater>(&state);
    }
    skipped_.resize(64U << 10U);
    while (current_->position() < offset) {
      current_->read(compressed_, std::min(skipped_.size(), offset - current_->position()), skipped_.data());
      const auto position = current_->position();
      if (position >= saved_.rbegin()->first + spacing_) saved_.try_emplace(position, current_.get());
    }
    current_->read(compressed_, length, into);
  }

 private:
  mutable ByteReader compressed_;
  std::uint64_t size_;
  std::uint64_t spacing_;
  mutable std::map<std::uint64_t, Inflater> saved_;
  mutable std::unique_ptr<Inflater> current_;
  mutable std::string skipped_;
};

// Fields too large for 32 bits are all ones, and follow in order in an extra field.
void widen(ZipEntry& entry, std::string_view extra) {
  for (std::size_t offset = 0; offset + 4 <= extra.size(); offset += 4U + value_at<std::uint16_t>(extra, offset + 2)) {
    if (value_at<std::uint16_t>(extra, offset) != 1) continue;
    auto place = offset + 4;
    for (auto* field : {&entry.size_bytes, &entry.stored_bytes, &entry.header_offset}) {
      if (*field == UINT32_MAX) *field = value_at<std::uint64_t>(extra, std::exchange(place, place + 8));
    }
  }
}

std::string_view central_directory(ByteReader& zip) {
  const auto tail_bytes = std::min<std::uint64_t>(zip.size(), 66000);
  const auto tail = zip.view(zip.size() - tail_bytes, tail_bytes);
  const auto end = tail.rfind("PK\x05\x06");
  if (end == std::string_view::npos) throw Damaged("is cut short, or is not a zip file");
  if (end < 20 || !tail.substr(end - 20).starts_with("PK\x06\x07")) {
    return zip.view(value_at<std::uint32_t>(tail, end + 16), value_at<std::uint32_t>(tail, end + 12));
  }
  const auto wide_end = zip.view(value_at<std::uint64_t>(tail, end - 12), 56);
  return zip.view(value_at<std::uint64_t>(wide_end, 48), value_at<std::uint64_t>(wide_end, 40));
}

}  // namespace

std::vector<ZipEntry> read_zip_directory(ByteReader& zip) {
  std::vector<ZipEntry> entries;
  for (auto rest = central_directory(zip); !rest.empty();) {
    constexpr std::size_t fixed_bytes = 46;
    const std::size_t name_bytes = value_at<std::uint16_t>(rest, 28);
    const std::size_t extra_bytes = value_at<std::uint16_t>(rest, 30);
    const auto length = fixed_bytes + name_bytes + extra_bytes + value_at<std::uint16_t>(rest, 32);
    if (!rest.starts_with("PK\x01\x02") || length > rest.size()) throw Damaged("has a damaged zip directory");
    entries.push_back({.name = std::string(rest.substr(fixed_bytes, name_bytes)),
                       .method = value_at<std::uint16_t>(rest, 10),
                       .stored_bytes = value_at<std::uint32_t>(rest, 20),
                       .size_bytes = value_at<std::uint32_t>(rest, 24),
                       .header_offset = value_at<std::uint32_t>(rest, 42)});
    widen(entries.back(), rest.substr(fixed_bytes + name_bytes, extra_bytes));
    rest.remove_prefix(length);
  }
  return entries;
}

std::unique_ptr<ByteSource> open_zip_member(const ByteReader& zip, const ZipEntry& entry) {
  auto header = zip.part(entry.header_offset, 30);
  const auto start = entry.header_offset + 30 + header.get<std::uint16_t>(26) + header.get<std::uint16_t>(28);
  auto content = zip.part(start, entry.stored_bytes);
  if (entry.size_bytes > largest_member_bytes) throw Damaged("is over the limit of " + size_text(largest_member_bytes));
  if (entry.method == method_stored) return std::make_unique<StoredMember>(std::move(content));
  if (entry.method == method_deflated) return std::make_unique<DeflatedMember>(std::move(content), entry.size_bytes);
  throw Damaged(formatted("is compressed with zip method {}, which wheels do not use", entry.method));
}

}  // namespace gpuready
