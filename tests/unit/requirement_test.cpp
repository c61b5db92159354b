#include "python/requirement.hpp"

#include <iostream>

#include "test.hpp"

namespace gpuready {
namespace {

// Hidden: tests/cli/test_requirements.py runs it, with lines of "REQUIREMENT|VERSION|yes or no" on stdin.
TEST_CASE("requirements agree with packaging", "[.]") {
  for (std::string line; std::getline(std::cin, line);) {
    INFO(line);
    const auto cells = split(line, '|');
    CHECK(requirements_in(formatted("Requires-Dist: {}", cells.at(0))).at(0).allows(cells.at(1)) ==
          (cells.at(2) == "yes"));
  }
}

}  // namespace
}  // namespace gpuready
