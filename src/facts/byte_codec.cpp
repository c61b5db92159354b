#include "facts/byte_codec.hpp"

#include "facts/codec.hpp"

namespace gpuready {

std::string encode(const Snapshot& snapshot) {
  std::string bytes;
  put_bytes(bytes, snapshot);
  return bytes;
}

void decode_into(Snapshot& snapshot, std::string_view bytes) { take_bytes(bytes, snapshot); }

}  // namespace gpuready
