// `run` stops a command only for a fault that it has seen happen. Every other failure becomes a warning.
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "judge/rules.hpp"

namespace gpuready {
namespace {

// Whether a failure stands, and the sentence that says why.
struct Ruling {
  bool stops = false;
  std::string reason;
  // A command that needs no GPU would get through.
  bool is_about_gpu = false;
};

constexpr const char* not_tried = "It could not be tried, so it may not affect the command.";

std::string as_module(std::string_view name) {
  auto module = lower(name);
  std::ranges::replace(module, '-', '_');
  return module;
}

// The top-level modules by which a package is imported.
Strings modules_of(const Package& package) {
  Strings modules{as_module(package.name)};
  if (package.role == Role::extension) add_once(modules, as_module(before(name_of(package.location), ".")));
  for (const auto& plugin : package.plugins) add_once(modules, as_module(plugin.name));
  return modules;
}

Strings imports_among(const Context& context, const Strings& modules) {
  const auto& command = context.launch.command;
  return command ? filtered(command->imports,
                            [&](const std::string& import) { return contains(modules, lower(top_module(import))); })
                 : Strings{};
}

bool is_about(const Finding& finding, const Package& package) {
  return package.name == finding.subject || package.distribution == finding.subject ||
         contains(package.plugins, finding.subject, &Plugin::name);
}

bool breaks_import(const Package& package, const Finding& finding) {
  return finding.harm == Harm::import ||
         finding.code.is_among({"numpy-too-new", "package-incomplete", "wrong-cpu", "wrong-python", "glibc-too-old",
                                "extension-mismatch"}) ||
         !package.absent_files.empty() || contains(package.problems, false, &LoadProblem::costs_only_gpu);
}

bool has_no_code_for(const Package& program, const GpuKind& gpu) {
  // Most vendors' code fits whole or not at all, which the table shows.
  const auto may_run = vendor_named(gpu.vendor).may_run;
  return may_run == nullptr || !may_run(program, gpu);
}

// The imports at the top of the program that the files do not show.
Strings unfound_imports(const Context& context) {
  Strings modules;
  for (const auto* software : context.software()) {
    for (const auto& missing :
         software->environment ? software->environment->missing_modules : std::vector<MissingModule>{}) {
      if (missing.needed_by.empty() && !missing.is_in_doubt) modules.push_back(missing.module);
    }
  }
  return modules;
}

std::optional<Finding> judge_unfound(const Context& context, const Rehearsal& rehearsal) {
  const auto command = context.launch.command.value_or(CommandFacts{});
  const auto unfound = unfound_imports(context);
  const auto module = std::ranges::find_if(unfound, [&](const std::string& name) {
    return rehearsal.imports.contains(name) && rehearsal.imports.at(name).starts_with("ModuleNotFoundError");
  });
  if (module == unfound.end()) return std::nullopt;
  const auto python = context.software().empty() ? command.python.front() : context.software().front()->target;
  return Finding{
      .code = "module-missing",
      .status = Status::fail,
      .subject = *module,
      .summary = formatted("the command imports {}, which is not installed in {}", *module, python),
      .evidence = {formatted("It was tried, and `import {}` failed: {}", *module, rehearsal.imports.at(*module))},
      .fixes = {advice("Activate the environment that has it, in the job script, before this command."),
                advice("Install it in this environment, on the login node.")}};
}

class Gate {
 public:
  Gate(const Context& context, const Report& report)
      : context_(&context),
        report_(&report),
        launcher_(context.launch.launcher.value_or(Launcher{})),
        command_(context.launch.command.value_or(CommandFacts{})),
        rehearsal_(context.launch.rehearsal.value_or(Rehearsal{})),
        subjects_(subjects_of(context)),
        devices_(usable_devices()) {}

  Ruling rule_on(const Finding& finding) {
    if (!finding.is_about_software()) return rule_on_setting(finding);
    if (!command_.program.empty()) return rule_on_program(finding);
    if (command_.is_followed) return {.reason = "A script starts it, so it was not tried."};
    if (command_.python.empty()) return {.reason = "The command is not known to load it."};
    if (finding.code == "python-broken" || finding.subject == "python") return rule_on_start("Python does not start");
    return rule_on_package(finding);
  }

  // Nothing if no rehearsal could change a ruling.
  [[nodiscard]] std::optional<RehearsalPlan> plan() const {
    const auto unfound = command_.python.empty() ? Strings{} : unfound_imports(*context_);
    if (!wants_rehearsal_ && unfound.empty()) return std::nullopt;
    RehearsalPlan plan{.operators = operators_, .devices = devices_, .rivals = rivals_, .sought = unfound};
    // An earlier import of a GPU package can supply what a later one needs.
    Strings gpu_modules;
    for (const auto& subject : subjects_) append(gpu_modules, modules_of(subject.package));
    Strings waiting;
    for (const auto& import : command_.imports) {
      const bool is_in_question = contains(in_question_, import);
      if (is_in_question || contains(gpu_modules, lower(top_module(import)))) waiting.push_back(import);
      if (is_in_question) append(plan.imports, std::exchange(waiting, {}));
      add_once(plan.other_imports, top_module(import));
    }
    return plan;
  }

 private:
  // One of each model.
  [[nodiscard]] Strings usable_devices() const {
    const auto& node = context_->seen.node;
    Strings devices;
    Strings models;
    // A framework cannot be kept from other people's GPUs.
    if (!node.withheld.empty()) return devices;
    for (const auto& device : context_->devices) {
      const auto* trial = trial_on(node, device);
      // It has been tried through the framework already.
      if (trial != nullptr && vendor_named(device.vendor).python_probe != nullptr) return {};
      const bool has_refused = trial != nullptr && trial->error && trial->error->reason == Absence::failed &&
                               !trial->error->call.contains("Module");
      if (has_refused || contains(models, device.name) ||
          !contains(context_->destination.gpus, device.vendor, &GpuKind::vendor))
        continue;
      models.push_back(device.name);
      devices.push_back(device.framework_name());
    }
    return devices;
  }

  // The driver's library was opened with this process's search path, which may not be the command's.
  [[nodiscard]] Ruling rule_on_setting(const Finding& finding) const {
    if (finding.harm == Harm::certain) return {.stops = true};
    const bool may_drop_it = launcher_.sets_library_path || launcher_.drops_library_path || !command_.doubt.empty();
    if ((finding.owner == Owner::user && may_drop_it && !context_->in_container()) ||
        (launcher_.sets_library_path && finding.harm == Harm::absent_driver_library))
      return {.reason = "The command may change LD_LIBRARY_PATH, and find another."};
    if (finding.needs_gpu && !context_->wants_gpu()) return {.reason = "It matters only on a GPU."};
    return {.stops = true};
  }

  Ruling rule_on_start(const char* what) {
    wants_rehearsal_ = true;
    if (rehearsal_.start_error.empty())
      return {.reason = context_->launch.rehearsal ? "It was tried, and it does start." : not_tried};
    return {.stops = true, .reason = formatted("It was tried, and {}: {}", what, rehearsal_.start_error)};
  }

  Ruling rule_on_program(const Finding& finding) {
    if (!finding.code.is_among(
            {"arch-not-built", "ptx-too-new", "driver-too-old", "jit-unavailable", "wrong-backend", "known-fault"})) {
      if (launcher_.is_mpi) return {.reason = "mpirun may add to the search path."};
      return rule_on_start("the loader rejects it");
    }
    const auto& gpus = context_->destination.gpus;
    const auto has_failed = [](const Column& column) {
      return std::ranges::all_of(column.cells, [](Cell cell) { return cell == Cell::fail; });
    };
    const auto fits_nowhere = [&](const Subject& subject) {
      return !subject.package.files.empty() &&
             std::ranges::all_of(gpus, [&](const GpuKind& gpu) { return has_no_code_for(subject.package, gpu); });
    };
    // One that brings a libcuda of its own is not held to this driver.
    const bool has_own_driver =
        std::ranges::any_of(context_->launch.software->driver_overrides, [](const DriverOverride& found) {
          return !found.is_stub && (found.file.reason == LoadReason::rpath || found.file.reason == LoadReason::runpath);
        });
    if (!gpus.empty() && std::ranges::all_of(report_->columns, has_failed) &&
        std::ranges::all_of(subjects_, fits_nowhere) && !(has_own_driver && finding.code != "arch-not-built"))
      return {.stops = true};
    return {.reason = "Some of the program's code may still run here."};
  }

  [[nodiscard]] bool has_failure(std::string_view name) const {
    return std::ranges::any_of(report_->findings, [&](const Finding& finding) {
      return finding.status == Status::fail && finding.subject == name;
    });
  }

  // Another package that the command imports, and that can use the GPU. It notes those that are merely installed.
  std::string find_rival(const Package& failed) {
    for (const auto& subject : subjects_) {
      const auto& package = subject.package;
      if (&package == &failed || !package.uses_accelerator() || has_failure(package.name) ||
          has_failure(package.extends))
        continue;
      for (const auto& module : modules_of(package)) {
        if (!imports_that_load(subject).empty() || contains(command_.possible_imports, module, lower) ||
            contains(rehearsal_.loaded_rivals, module))
          return package.name;
        add_once(rivals_, module);
      }
    }
    return "";
  }

  // A hidden copy is a fault of what needs it.
  [[nodiscard]] Strings imports_hurt_by_shadows() const {
    Strings modules;
    for (const auto* software : context_->software()) {
      for (const auto& shadow : software->environment ? software->environment->shadows : std::vector<Shadow>{}) {
        if (shadow.breaks.empty()) continue;
        modules.push_back(as_module(before(shadow.breaks, " ")));
      }
    }
    return imports_among(*context_, modules);
  }

  // Another package imports the one that is broken, so only the command's own imports can show it.
  Ruling rule_on_imports() {
    wants_rehearsal_ = true;
    append(in_question_, command_.imports);
    for (const auto& [module, error] : rehearsal_.imports) {
      if (!error.empty())
        return {.stops = true, .reason = formatted("It was tried, and `import {}` failed: {}", module, error)};
    }
    return {.reason = rehearsal_.imports.empty() ? not_tried : "It was tried, and the command's imports work."};
  }

  Ruling rule_on_package(const Finding& finding) {
    const auto* subject = find_by(subjects_, true, [&](const Subject& one) { return is_about(finding, one.package); });
    auto imports = subject != nullptr ? imports_that_load(*subject) : Strings{};
    if (finding.code == "package-shadowed") append(imports, imports_hurt_by_shadows());
    if (imports.empty() &&
        (finding.harm == Harm::import || (subject != nullptr && breaks_import(subject->package, finding))))
      return rule_on_imports();
    if (imports.empty())
      return {.reason = "The command is not known to load it, so it was not tried. Another package may import it."};

    const auto rival = subject != nullptr ? find_rival(subject->package) : "";
    Ruling by_rival{.reason = formatted("The command also imports {}, which can use the GPU.", rival)};

    if (finding.code == "framework-wrong") return {.stops = true};
    if (finding.harm == Harm::seen) return rival.empty() ? Ruling{.stops = true} : by_rival;
    if (subject != nullptr && finding.code != "package-shadowed" && !breaks_import(subject->package, finding)) {
      if (!rival.empty()) return by_rival;
      if (!context_->has_gpus()) return {.reason = "It matters only on a GPU."};
    }

    wants_rehearsal_ = true;
    append(in_question_, imports);
    if (subject != nullptr && rival.empty()) add_once(operators_, subject->package.name);
    bool has_imported = false;
    for (const auto& [module, error] : rehearsal_.imports) {
      if (!contains(imports, module, top_module)) continue;
      if (!error.empty())
        return {.stops = true, .reason = formatted("It was tried, and `import {}` failed: {}", module, error)};
      has_imported = true;
    }
    if (!rival.empty()) return by_rival;
    const auto operation = rehearsal_.operations.find(subject != nullptr ? subject->package.name : "");
    if (operation == rehearsal_.operations.end())
      return {.reason = has_imported ? "It was tried, and the import works. Its use of a GPU could not be tried."
                                     : not_tried};
    if (operation->second.empty())
      return {.reason = "It was tried, and both the import and a small sum on the GPU work."};
    return {.stops = true,
            .reason = formatted("It was tried, and a small sum on the GPU failed: {}", operation->second),
            .is_about_gpu = true};
  }

  const Context* context_;
  const Report* report_;
  Launcher launcher_;
  CommandFacts command_;
  Rehearsal rehearsal_;
  std::vector<Subject> subjects_;
  Strings devices_;
  // What the rulings so far would have a rehearsal do.
  bool wants_rehearsal_ = false;
  Strings in_question_;
  Strings operators_;
  Strings rivals_;
};

}  // namespace

Strings imports_that_load(const Subject& subject) {
  auto modules = modules_of(subject.package);
  for (const auto& other : subject.software.packages) {
    if (other.extends == subject.package.name) append(modules, modules_of(other));
  }
  return imports_among(subject.context, modules);
}

void pass_through_gate(const Context& context, Report& report) {
  // Each ruling goes by the findings as they were.
  const auto before_rulings = report;
  Gate gate(context, before_rulings);
  for (auto& finding : report.findings) {
    if (finding.status != Status::fail) continue;
    auto [stops, reason, is_about_gpu] = gate.rule_on(finding);
    if (is_about_gpu)
      finding.fixes.push_back(advice("If the command needs no GPU, say so: gpuready run --gpu none -- COMMAND"));
    if (!stops) finding.status = Status::warn;
    if (!reason.empty()) finding.evidence.push_back(std::move(reason));
  }
  if (report.status() == Status::fail) return;
  if (context.launch.rehearsal) report.add(judge_unfound(context, *context.launch.rehearsal));
  if (!context.launch.rehearsal) report.wanted_rehearsal = gate.plan();
  if (report.status() != Status::fail && !has_code(report.findings, "no-visible-device"))
    report.add(judge_cpu_run(context));
}

}  // namespace gpuready
