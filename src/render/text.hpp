// Reports for people.
#pragma once

#include "render/layout.hpp"
#include "rules/catalogue.hpp"
#include "rules/report.hpp"

namespace gpuready {

struct TextOptions {
  bool colour = false;
  // Adds the evidence of passes, and the detail of listings.
  bool verbose = false;
};

std::string check_text(const Snapshot& snapshot, const Report& report, TextOptions options);
std::string inspect_text(const Snapshot& snapshot, const Report& report, TextOptions options);
std::string map_text(const Snapshot& snapshot, const Question& question, const Report& report, TextOptions options);
std::string page_text(const Page& page, TextOptions options);
std::string page_list_text(const std::vector<Page>& pages, TextOptions options);

// Problems first, with their evidence and fixes; then the passes, a line each.
void write_findings(Layout& layout, const Findings& findings, bool verbose);

}  // namespace gpuready
