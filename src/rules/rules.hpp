// The rules. Each reads a case and adds findings; none touches the machine.
#pragma once

#include <span>

#include "rules/report.hpp"

namespace gpuready {

struct Case {
  const Snapshot& snapshot;
  const Question& question;
  const Targets& targets;
  const std::vector<Device>& devices;
  // The one TARGET that is being judged, or null for all.
  const Software* only = nullptr;

  [[nodiscard]] std::span<const Software> software() const;
  [[nodiscard]] const LaunchSetting* launch() const {
    return only != nullptr && only->setting ? &*only->setting : nullptr;
  }
  [[nodiscard]] const Variables& variables() const {
    return launch() != nullptr ? launch()->variables : snapshot.context.variables;
  }
  [[nodiscard]] bool in_container() const {
    return snapshot.context.container || (snapshot.context.limits && snapshot.context.limits->in_container);
  }
  // There are GPUs that the software has to run on, even if some are not recognised.
  [[nodiscard]] bool has_gpus() const {
    return targets.source != TargetSource::generations && targets.source != TargetSource::none;
  }
  [[nodiscard]] bool wants_gpu() const { return has_gpus() || targets.is_wanted || question.require != Required::none; }
};

// One package of one TARGET.
struct Subject {
  const Case& context;
  const Software& software;
  const Package& package;

  [[nodiscard]] const Environment* environment() const {
    return software.environment ? &*software.environment : nullptr;
  }
  // "torch 2.5.1+cu124".
  [[nodiscard]] std::string title() const;
  // The framework that it extends, or null.
  [[nodiscard]] const Package* base() const;
  // A path as short as it can be and still be found.
  [[nodiscard]] std::string shown(std::string_view path) const;
};

std::vector<Subject> subjects_of(const Case& context);
Finding about(const Subject& subject, const char* code, Status status, std::string summary, Strings evidence = {},
              Fixes fixes = {});

void judge_inputs(const Case& context, Report& report);
void judge_workers(const Case& context, Report& report);
void judge_cuda_driver(const Case& context, Report& report);
void judge_libcuda_overrides(const Case& context, Report& report);
void judge_level_zero(const Case& context, Report& report);
void judge_rocm(const Case& context, Report& report);
void judge_gaudi(const Case& context, Report& report);
void judge_locality(const Case& context, Report& report);
void judge_ranks(const Case& context, Report& report);
void judge_matmul(const Case& context, Report& report);
void judge_presence(const Case& context, Report& report);
void judge_environments(const Case& context, Report& report);
void judge_loading(const Case& context, Report& report);
void judge_builds(const Case& context, Report& report);
void judge_device_code(const Case& context, Report& report);

void judge_cluster(const Case& context, Report& report);
void judge_script(const Case& context, Report& report);
void judge_health(const Case& context, Report& report);
void judge_grant(const Case& context, Report& report);
void judge_frameworks(const Case& context, Report& report);
void judge_gate(const Case& context, Report& report);
void judge_launch(const Case& context, Report& report);
void judge_container(const Case& context, Report& report);
void judge_site_probes(const Case& context, Report& report);
void judge_records(const Case& context, Report& report);
void judge_storage(const Case& context, Report& report);

// The rules about software, against these GPUs.
Report judge_software(const Case& context, const Targets& targets);
// The same against each of the cluster's GPU types, which it marks in the report's targets.
void judge_offers(const Case& context, Report& report);
// Adds the site's advice and address, and takes out what it silences.
void apply_site_settings(const SiteSettings& site, Report& report);

// Parts of the rules above that live in files of their own.
Finding finding_of(const StatedFinding& stated);
// `reason` completes "PATH ...".
Finding unreadable_input(const std::string& path, const std::string& reason, const char* fix);
// Those of the command's imports that are sure to load the package.
Strings imports_that_load(const Subject& subject);
// The frameworks and programs for GPUs that the command is sure to load, or with `or_may` that it may.
Strings gpu_software(const Case& context, bool or_may);
bool has_nvidia_hardware(const Snapshot& snapshot);
// Nothing if having no device is as it should be.
std::optional<Finding> judge_no_cuda_device(const Case& context);
// Whether the devices that the driver shows are all that it should.
void judge_cuda_devices(const Case& context, Report& report);
// One package against one GPU of AMD's or Intel's, or a Gaudi. "{}" in the summary stands for the GPU.
Finding judge_offload_code(const Subject& subject, const GpuTarget& gpu);
// What the libraries and compilers that a package uses make of one GPU.
Findings judge_components(const Subject& subject, const GpuTarget& gpu);

}  // namespace gpuready
