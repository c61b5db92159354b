#include "base/text_search.hpp"

#include <cstring>
#include <stdexcept>

namespace gpuready {
namespace {

constexpr unsigned hash_bits = 16;

std::uint32_t four_at(const char* place) {
  std::uint32_t bytes = 0;
  std::memcpy(&bytes, place, sizeof bytes);
  return bytes;
}

std::uint32_t hash_of(std::uint32_t bytes) { return (bytes * 0x9e3779b1U) >> (32 - hash_bits); }

}  // namespace

TextSearch::TextSearch(Strings needles) : needles_(std::move(needles)), slots_(1U << hash_bits) {
  for (std::size_t needle = 0; needle < needles_.size(); ++needle) {
    if (needles_[needle].size() < shortest) throw std::logic_error("too short to search for: " + needles_[needle]);
    for (std::uint16_t offset = 0; offset < stride; ++offset) {
      const auto bytes = four_at(&needles_[needle][offset]);
      auto& slot = slots_[hash_of(bytes)];
      if (slot == 0) {
        candidates_.emplace_back();
        slot = static_cast<std::uint16_t>(candidates_.size());
      }
      candidates_[slot - 1].push_back({bytes, static_cast<std::uint16_t>(needle), offset});
    }
  }
}

void TextSearch::search(std::string_view text, const std::function<void(std::size_t, std::size_t)>& found) const {
  const auto* slots = slots_.data();
  for (std::size_t place = 0; place + 4 <= text.size(); place += stride) {
    const auto bytes = four_at(text.data() + place);
    const auto slot = slots[hash_of(bytes)];
    if (slot == 0) continue;
    for (const auto& candidate : candidates_[slot - 1]) {
      if (candidate.bytes == bytes && candidate.offset <= place &&
          text.substr(place - candidate.offset).starts_with(needles_[candidate.needle]))
        found(place - candidate.offset, candidate.needle);
    }
  }
}

}  // namespace gpuready
