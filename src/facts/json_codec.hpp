#pragma once

#include <nlohmann/json_fwd.hpp>

#include "facts/tree.hpp"

namespace gpuready {

inline constexpr int deepest_json = 64;

nlohmann::ordered_json to_json(const Tree& tree);
// Throws Damaged, with a reason that completes "FILE ...".
Tree parse_json(std::string_view text);

}  // namespace gpuready
