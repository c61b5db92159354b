// Bounded access to binary input. Whatever lies out of bounds throws Damaged.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

namespace gpuready {

// The input is not what its format requires. what() completes "FILE ...", as in "is cut short".
struct Damaged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Something that can be read at any offset, from several threads at once.
class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource(ByteSource&&) = default;
  ByteSource& operator=(const ByteSource&) = delete;
  ByteSource& operator=(ByteSource&&) = default;
  virtual ~ByteSource() = default;

  [[nodiscard]] virtual std::uint64_t size() const = 0;
  // The range is known to be in bounds.
  virtual void read(std::uint64_t offset, std::size_t length, char* into) const = 0;
  // False where reading out of order is slow.
  [[nodiscard]] virtual bool is_random_access() const { return true; }
};

template <class T>
T value_at(std::string_view bytes, std::uint64_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) throw Damaged("has a table that is cut short");
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

// The NUL-terminated string at an offset.
std::string_view string_at(std::string_view table, std::uint64_t offset);

// One thread's view of part of a source. It remembers its last read, so that neighbouring reads cost one call.
class ByteReader {
 public:
  explicit ByteReader(const ByteSource& source) : source_(&source), size_(source.size()) {}

  [[nodiscard]] ByteReader part(std::uint64_t offset, std::uint64_t length) const;
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] bool is_random_access() const { return source_->is_random_access(); }

  // Valid until the next call.
  std::string_view view(std::uint64_t offset, std::uint64_t length);
  std::string_view view_up_to(std::uint64_t offset, std::uint64_t length);
  // For a table that is kept.
  std::string copy(std::uint64_t offset, std::uint64_t length);

  template <class T>
  T get(std::uint64_t offset) {
    return value_at<T>(view(offset, sizeof(T)), 0);
  }

 private:
  void require(std::uint64_t offset, std::uint64_t length) const;
  [[nodiscard]] bool holds(std::uint64_t offset, std::uint64_t length) const;
  void fill(std::string& buffer, std::uint64_t offset, std::uint64_t length) const;

  const ByteSource* source_;
  std::uint64_t start_ = 0;
  std::uint64_t size_;
  std::uint64_t window_start_ = 0;
  std::string window_;
};

}  // namespace gpuready
