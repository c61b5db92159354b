// Debian 12 has Catch2 version 2, and conda-forge version 3.
#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <fstream>
#include <map>
#include <sstream>

#include "base/text.hpp"

namespace gpuready {

inline std::string source_file(const std::string& path) {
  std::stringstream content;
  content << std::ifstream(SOURCE_FOLDER "/" + path).rdbuf();
  return content.str();
}

// The rows of a tab-separated file in tests/cases, by the names in its first line.
inline std::vector<std::map<std::string, std::string>> case_rows(const std::string& name) {
  const auto text = source_file("tests/cases/" + name);
  auto lines = words(text, "\n");
  std::erase_if(lines, [](auto line) { return line.starts_with('#'); });
  const auto names = split(lines.at(0), '\t');
  std::vector<std::map<std::string, std::string>> rows(lines.size() - 1);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto cells = split(lines[row + 1], '\t');
    for (std::size_t column = 0; column < names.size(); ++column)
      rows[row][std::string(names[column])] = cells.at(column);
  }
  return rows;
}

}  // namespace gpuready
