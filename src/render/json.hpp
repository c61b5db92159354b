// Reports for programs. docs/output.md describes the keys.
#pragma once

#include "judge/catalogue.hpp"
#include "judge/report.hpp"

namespace gpuready {

std::string check_json(const Case& seen, const Report& report);
std::string job_json(const Report& report, const std::string& script);
std::string survey_json(const std::vector<Visit>& visits, const Report& report);
std::string comparison_json(const Comparison& comparison, const std::vector<Difference>& differences,
                            const Report& report);
std::string bench_json(const Race& race, const Report& report);
std::string findings_json(const Report& report);
std::string usage_json(const UsageLog& log, const Report& report);
std::string inspect_json(const Case& seen, const Report& report);
std::string map_json(const Case& seen, const Report& report);
std::string device_json(const DeviceChoice& choice);
std::string pages_json(const std::vector<Page>& pages);

}  // namespace gpuready
