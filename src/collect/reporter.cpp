#include "base/descriptor.hpp"
#include "collect/probe.hpp"
#include "collect/records.hpp"
#include "facts/byte_codec.hpp"
#include "facts/codec.hpp"

namespace gpuready {

void Reporter::send(char kind, std::string_view payload) {
  const auto bytes = framed(kind, payload);
  const std::scoped_lock lock(mutex_);
  write_all(descriptor_, bytes);
}

void Reporter::step(std::string_view call, std::optional<int> device, Party party) {
  std::string payload;
  put_bytes(payload, Step{.call = std::string(call), .device = device, .party = party});
  send(record::step, payload);
}

void Reporter::publish(const Snapshot& facts) { send(record::facts, encode(facts)); }

void Reporter::finish() { send(record::done, {}); }

}  // namespace gpuready
