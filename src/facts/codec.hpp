// Facts as JSON for people, and as bytes for this same binary.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "facts/snapshot.hpp"

namespace gpuready {

nlohmann::ordered_json to_json(const Snapshot& snapshot);
nlohmann::ordered_json to_json(const InspectedFile& file);
nlohmann::ordered_json to_json(const Record& record);
nlohmann::ordered_json to_json(const NodeRecord& node);

// The bytes are not a stored format: only the build that wrote them can read them. Decoding throws Damaged.
std::string encode(const Snapshot& snapshot);
// Overwrites the parts that were set, and keeps the rest.
void decode_into(Snapshot& snapshot, std::string_view bytes);

}  // namespace gpuready
