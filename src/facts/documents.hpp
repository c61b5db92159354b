#pragma once

#include <expected>

#include "facts/record.hpp"

namespace gpuready {

inline constexpr std::size_t largest_document_bytes = std::size_t{64} << 20U;

// The errors complete "FILE ...".
std::expected<Document, std::string> parse_document(std::string_view text);
// Has a record and findings.
std::expected<Document, std::string> read_saved_report(const std::string& path);
// The nodes of a file that is a profile and nothing else.
std::expected<std::vector<NodeRecord>, std::string> read_profile_file(const std::string& path);
// The nodes of a profile, or the one of a saved report.
std::expected<std::vector<NodeRecord>, std::string> read_nodes(const std::string& path);

std::string profile_json(const std::vector<NodeRecord>& nodes);

}  // namespace gpuready
