// What a rule is given. It adds findings to a list of its own, and never touches the machine.
#pragma once

#include "judge/finding.hpp"
#include "model/package_notes.hpp"
#include "model/plugins.hpp"

namespace gpuready {

struct Context {
  const Case& seen;
  const Destination& destination;
  const std::vector<Device>& devices;
  // The launch that is being judged, and the one of its TARGETs, or null for all of the case's.
  const Launch& launch = seen.launch();
  const Software* only = nullptr;
  const Question& question = seen.question;
  const Job& job = seen.job;

  [[nodiscard]] std::vector<const Software*> software() const {
    return only != nullptr ? std::vector{only} : seen.software();
  }
  [[nodiscard]] const Variables& variables() const { return launch.variables; }
  [[nodiscard]] const Scheduler& scheduler() const {
    return scheduler_named(seen.script ? seen.script->scheduler : job.scheduler);
  }
  [[nodiscard]] bool in_container() const {
    return launch.container || (seen.node.limits && seen.node.limits->in_container);
  }
  // There are GPUs that the software has to run on, even if some are not recognised.
  [[nodiscard]] bool has_gpus() const {
    return destination.source != GpuSource::generations && destination.source != GpuSource::none;
  }
  [[nodiscard]] bool wants_gpu() const { return has_gpus() || destination.is_wanted || !question.require.empty(); }
};

// One package of one TARGET.
struct Subject {
  const Context& context;
  const Software& software;
  const Package& package;

  [[nodiscard]] const Environment* environment() const {
    return software.environment ? &*software.environment : nullptr;
  }
  // "torch 2.5.1+cu124".
  [[nodiscard]] std::string title() const;
  [[nodiscard]] const PackageNotes& notes() const {
    return notes_on(package.role == Role::framework ? package.name : package.distribution);
  }
  // The framework that it extends, or null.
  [[nodiscard]] const Package* base() const;
  // A path as short as it can be and still be found.
  [[nodiscard]] std::string shown(std::string_view path) const;
};

std::vector<Subject> subjects_of(const Context& context);

Finding about(const Subject& subject, Code code, Status status, std::string summary, Strings evidence = {},
              Fixes fixes = {});

// One package on one GPU.
struct CodeVerdict {
  // "{}" in a summary stands for the GPUs that share the finding. With none, it cannot run for a reason told elsewhere.
  Findings findings;
  // How a pass is to name the GPU, if there is more to say than its name.
  std::string gpu_text;
  // The oldest that would do, and whether the node's is such a one.
  std::optional<Version> needs_driver;
  bool is_driver_unknown = false;
  // The driver is known, and newer than the tables.
  bool is_past_tables = false;
};

}  // namespace gpuready
