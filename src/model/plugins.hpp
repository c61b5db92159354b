// The vendors and schedulers that this binary was built with.
#pragma once

#include "model/scheduler.hpp"
#include "model/vendor.hpp"

namespace gpuready {

struct Plugins {
  std::vector<Vendor> vendors;
  std::vector<Scheduler> schedulers;
};

// Calls add_NAME(Plugins&) for each NAME in the list of CMakeLists.txt. cmake/plugins.cmake writes it.
Plugins listed_plugins();

const std::vector<Vendor>& vendors();
// A stored report may name one that this binary lacks, which gives one that can do nothing.
const Vendor& vendor_named(std::string_view id);
const Vendor& usual_vendor();
// Null if the card is no accelerator.
const Vendor* vendor_of_card(unsigned pci_vendor, unsigned pci_class);

const std::vector<Scheduler>& schedulers();
// The first in the list stands for none.
const Scheduler& scheduler_named(std::string_view title);
const Scheduler& scheduler_of_script(std::string_view text);

// What the scheduler and the launchers say in these variables.
Job job_of(const Variables& variables);
bool is_about_job(std::string_view variable);
bool is_about_rank(std::string_view variable);

inline const Cluster* cluster_of(const Case& seen) { return seen.cluster && *seen.cluster ? &**seen.cluster : nullptr; }

}  // namespace gpuready
