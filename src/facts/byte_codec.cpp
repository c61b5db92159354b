#include "facts/byte_codec.hpp"

#include "facts/codec.hpp"

namespace gpuready {

std::string encode(const Snapshot& snapshot) {
  std::string bytes;
  put_bytes(bytes, snapshot);
  return bytes;
}

void decode_into(Case& seen, std::string_view bytes) {
  take_bytes(bytes, seen.node);
  take_bytes(bytes, seen.launch());
  take_bytes(bytes, seen.cluster);
  take_bytes(bytes, seen.script);
  take_bytes(bytes, seen.profile);
}

}  // namespace gpuready
