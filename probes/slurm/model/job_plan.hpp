// From the options of `gpuready job` to the directives and template of a script.
#pragma once

#include <expected>

#include "model/destination.hpp"
#include "model/plugins.hpp"
#include "probes/slurm/model/directives.hpp"

namespace gpuready {

struct JobOptions {
  // Those of sbatch's options that were given.
  Directives directives;
  std::string environment;
  Strings modules;
  std::string image;
  bool logs_usage = true;
  // A template's name, or a file.
  std::string pattern;
  Strings settings;
  std::string destination;
  bool overwrites = false;
};

struct JobSize {
  int nodes = 1;
  // Unset if nothing was said.
  std::optional<int> gpus_per_node;
  std::string type;
};

// The error says which option is wrong.
std::expected<JobSize, std::string> job_size(const Directives& given);

struct JobPlan {
  // The template's name.
  std::string kind;
  Directives directives;
  // Unset for a CPU job.
  std::optional<Offer> offer;
  const Vendor* vendor = &usual_vendor();
  int nodes = 1;
  int gpus_per_node = 0;
  int tiles = 1;
};

struct JobSetting {
  const JobOptions& options;
  const Strings& command;
  const Case& seen;
  const Question& question;
  JobSize size;
};

// It starts its own processes for the GPUs of the node where it runs, and is to be run once.
bool keeps_to_one_node(const Strings& command);

JobPlan plan_job(const JobSetting& setting, const std::optional<Offer>& offer);

// Best first, without those on which the software is known to fail.
std::vector<Offer> ranked_offers(const JobSetting& setting, std::vector<Offer> offers);

}  // namespace gpuready
