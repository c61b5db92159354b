#pragma once

#include <array>
#include <functional>

#include "base/text.hpp"

namespace gpuready {

// Finds any of many fixed texts in one pass. It looks at only every eighth place, for four bytes that one of them has
// near its start, which is why each must be long.
class TextSearch {
 public:
  static constexpr std::size_t stride = 8;
  static constexpr std::size_t shortest = stride + 3;

  explicit TextSearch(Strings needles);

  // Calls found(place, needle) for every match, in the order of places to within `stride`.
  void search(std::string_view text, const std::function<void(std::size_t, std::size_t)>& found) const;

 private:
  struct Candidate {
    std::uint32_t bytes;
    std::uint16_t needle;
    std::uint16_t offset;
  };

  Strings needles_;
  // By hash: 0, or 1 more than the index of its candidates.
  std::vector<std::uint16_t> slots_;
  std::vector<std::vector<Candidate>> candidates_;
};

}  // namespace gpuready
