// Reports for people.
#pragma once

#include "judge/catalogue.hpp"
#include "judge/report.hpp"
#include "render/layout.hpp"
#include "render/sheet.hpp"

namespace gpuready {

struct TextOptions {
  bool colour = false;
  // Adds the evidence of passes, and the detail of listings.
  bool verbose = false;
};

std::string sheet_text(const Sheet& sheet, TextOptions options);
std::string usage_text(const UsageLog& log, const Report& report, TextOptions options);
std::string inspect_text(const Case& seen, const Report& report, TextOptions options);
std::string map_text(const Case& seen, const Report& report, TextOptions options);
struct RunOutcome {
  double seconds = 0;
  bool is_strict = false;
};

// The one line, where gpuready could not finish its check.
std::string unchecked_run_text(const Finding& trouble, bool is_strict);
// The findings that are still to be told, and then the one line.
std::string run_text(const Case& seen, const Report& report, const Findings& untold, RunOutcome outcome,
                     TextOptions options);
std::string survey_text(const std::vector<Visit>& visits, const Report& report, const std::string& kept_in,
                        TextOptions options);
std::string comparison_text(const Comparison& comparison, const Report& report, TextOptions options);
std::string bench_text(const Case& seen, const Race& race, const Report& report, TextOptions options);
std::string page_text(const Page& page, TextOptions options);
std::string page_list_text(const std::vector<Page>& pages, TextOptions options);

// Problems first, with their evidence and fixes; then the passes, a line each.
void write_findings(Layout& layout, const Findings& findings, bool verbose);
// How many of each kind there are.
void write_result(Layout& layout, const Report& report);
std::pair<std::string_view, Style> label_of(Status status);
// Empty unless the node is at fault.
std::string ticket_text(const Case& seen, const Report& report);
// "17 ready, 2 CPU-only torch".
std::string glance_text(const Comparison& comparison);

}  // namespace gpuready
