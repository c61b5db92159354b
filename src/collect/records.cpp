#include "collect/records.hpp"

#include "facts/byte_codec.hpp"
#include "facts/codec.hpp"

namespace gpuready {

std::string framed(char kind, std::string_view payload) {
  std::string bytes(1, kind);
  put_bytes(bytes, payload.size());
  return bytes.append(payload);
}

void WorkerProgress::take(std::string& received, Case& seen, const std::function<void(std::string_view)>& on_facts) {
  constexpr std::size_t header_bytes = 1 + sizeof(std::size_t);
  constexpr std::size_t largest_bytes = std::size_t{1} << 30U;
  std::string_view rest = received;
  while (!is_done && rest.size() >= header_bytes) {
    const auto length = value_at<std::size_t>(rest, 1);
    if (length > largest_bytes) throw Damaged("is too long");
    if (rest.size() - header_bytes < length) break;
    auto payload = rest.substr(header_bytes, length);
    if (rest[0] == record::facts) {
      decode_into(seen, payload);
      on_facts(payload);
    } else if (rest[0] == record::step) {
      auto step = take_bytes<Step>(payload);
      std::erase_if(steps, [&](const Step& earlier) { return earlier.device == step.device; });
      if (!step.call.empty()) steps.push_back(std::move(step));
    } else if (rest[0] == record::done) {
      is_done = true;
    } else {
      throw Damaged("is of no known kind");
    }
    rest.remove_prefix(header_bytes + length);
  }
  received.erase(0, received.size() - rest.size());
}

}  // namespace gpuready
