#pragma once

#include <algorithm>
#include <string>

#include "codes_with_pages.hpp"

namespace gpuready {

// The name of a kind of finding. It is never reused for something else.
class Code {
 public:
  constexpr Code() = default;

  // A name that has no page in docs/codes does not compile.
  explicit(false) consteval Code(const char* name) : Code(stated(name)) {
    if (!std::ranges::binary_search(codes_with_pages, text())) has_no_page_in_docs_codes();
  }

  // From a table, a saved report or a site's probe.
  static constexpr Code stated(std::string_view name) {
    Code code;
    code.length_ = std::min(name.size(), code.letters_.size());
    std::copy_n(name.begin(), code.length_, code.letters_.begin());
    return code;
  }

  [[nodiscard]] constexpr std::string_view text() const { return {letters_.data(), length_}; }
  [[nodiscard]] std::string name() const { return std::string(text()); }
  [[nodiscard]] bool is_among(std::initializer_list<Code> codes) const {
    return std::ranges::find(codes, *this) != codes.end();
  }
  auto operator<=>(const Code&) const = default;

 private:
  static void has_no_page_in_docs_codes();

  std::array<char, 64> letters_{};
  std::size_t length_ = 0;
};

}  // namespace gpuready
