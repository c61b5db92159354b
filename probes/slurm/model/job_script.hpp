// Job scripts, from templates with <NAME> slots.
#pragma once

#include "probes/slurm/model/job_plan.hpp"

namespace gpuready {

struct Slots {
  // Lines of script, which go in as they are.
  std::map<std::string, std::string> code;
  // Values, which are quoted to suit where they stand.
  std::map<std::string, std::string> text;
};

// `gpuready` is how the script is to name this program.
Slots slots_for(const JobSetting& setting, const JobPlan& plan, std::string_view pattern, const std::string& gpuready);

// The error names the slots that have no value, or a value that cannot stand where its slot does.
std::expected<std::string, std::string> fill_template(std::string_view pattern, const Slots& slots);

std::string module_lines(const JobOptions& options, const SiteSettings& site);
std::string command_line(const Strings& command);

}  // namespace gpuready
