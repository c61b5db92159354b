#pragma once

#include <nlohmann/json_fwd.hpp>

#include "facts/tree.hpp"

namespace gpuready {

nlohmann::ordered_json to_json(const Tree& tree);
// Throws Damaged, with a reason that completes "FILE ...". The caller limits the text's depth.
Tree parse_json(std::string_view text);

}  // namespace gpuready
