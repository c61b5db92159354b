// What the model of the dynamic loader found: each failed load, traced to its cause.
#include <cxxabi.h>

#include <memory>

#include "advice/fixes.hpp"
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "facts/components.hpp"
#include "judge/blame.hpp"

namespace gpuready {
namespace {

std::string readable_symbol(const std::string& symbol) {
  constexpr std::size_t longest = 300;
  if (!symbol.starts_with("_Z") || symbol.size() > longest) return symbol.substr(0, longest);
  const std::unique_ptr<char, void (*)(void*)> plain(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                     std::free);
  return plain ? formatted("{} ({})", before(plain.get(), "("), symbol) : symbol;
}

bool is_on_path(const LibraryChoice& choice) {
  return choice.reason == LoadReason::ld_library_path || choice.reason == LoadReason::ld_preload;
}

Fix put_first(const Strings& libraries) {
  Strings folders;
  for (const auto& library : libraries) add_once(folders, tidy_path(parent_of(library)));
  return command(
      formatted("export LD_LIBRARY_PATH={}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}", shell_word(join(folders, ":"))));
}

Fix preload(const std::string& library) {
  return command(formatted("export LD_PRELOAD={}${{LD_PRELOAD:+:$LD_PRELOAD}}", shell_word(tidy_path(library))));
}

std::string need_text(const Subject& subject, const LoadProblem& problem) {
  const auto requester = subject.shown(problem.requester);
  if (problem.fault == LoadFault::missing_version)
    return formatted("{} needs the symbol version {}.", requester, problem.need);
  if (problem.fault == LoadFault::missing_library) return formatted("{} needs {}.", requester, name_of(problem.need));
  return formatted("{} needs the symbol {}{}.", requester, readable_symbol(problem.need),
                   problem.more > 0 ? formatted(", and {} more", problem.more) : "");
}

// It was built against another release, C++ ABI or CUDA of its framework.
bool is_mismatch(const Subject& subject, const LoadProblem& problem) {
  const auto* base = subject.base();
  if (base == nullptr || (problem.provider && is_on_path(*problem.provider))) return false;
  const auto& need = problem.need;
  if (problem.fault == LoadFault::missing_library) {
    return !framework_of_library(need).empty() ||
           (component_kind(need) != nullptr && problem.better_copy.empty() && problem.installed_by.empty());
  }
  return problem.fault == LoadFault::missing_symbol &&
         std::ranges::any_of(notes_on(base->name).symbol_marks,
                             [&](const std::string& mark) { return need.contains(mark); });
}

void explain_mismatch(const Subject& subject, Finding& finding) {
  const auto& package = subject.package;
  finding.code = "extension-mismatch";
  finding.summary =
      formatted("{} was built for another {} than {}", subject.title(), package.extends, subject.base()->version);
  if (!package.built_for.empty())
    finding.evidence.push_back(formatted("It says that it was built for {} {}.", package.extends, package.built_for));
  finding.fixes = matching_extension(subject);
  finding.cause.clear();
  if (const auto& loss = subject.notes().without_its_framework; !loss.empty()) {
    finding.status = Status::warn;
    finding.evidence.push_back(loss);
  }
}

void explain_missing(const Subject& subject, const LoadProblem& problem, Finding& finding) {
  const auto& package = subject.package;
  const auto* environment = subject.environment();
  const auto* kind = component_kind(name_of(problem.need));
  finding.code = "library-missing";
  finding.summary = formatted("{} needs {}, which the loader does not find", package.name, name_of(problem.need));
  finding.cause = problem.need;
  if (problem.provider)
    finding.evidence.push_back(formatted("{} {}.", subject.shown(problem.provider->path), problem.provider_has));
  if (!problem.need.contains('/')) {
    auto places = mapped(problem.searched, [&](const auto& folder) { return subject.shown(folder); });
    finding.evidence.push_back(
        formatted("It is not in the system's libraries{}.", places.empty() ? "" : ", nor in " + listed(places, 3)));
  }
  if (!problem.installed_by.empty()) {
    finding.evidence.push_back(formatted("{} installed it, and it has since been removed.", problem.installed_by));
    finding.fixes = {install_command(pip_reinstall(environment, problem.installed_by))};
  } else if (!problem.better_copy.empty()) {
    finding.evidence.push_back(
        formatted("There is a copy that the loader does not look at: {}.", subject.shown(problem.better_copy)));
    Strings copies;
    for (const auto& other : package.problems) {
      if (other.fault == LoadFault::missing_library && !other.better_copy.empty()) copies.push_back(other.better_copy);
    }
    finding.fixes = {put_first(copies)};
  } else if (kind != nullptr && package.role == Role::framework) {
    const auto& first = subject.notes().libraries_by_extra_from;
    const bool takes_extra = package.installer == Installer::pip && first && Version::parse(package.version) >= first;
    finding.fixes = takes_extra ? fitting_build(subject) : install_component(subject, kind->id);
    // One toolkit brings all of them.
    finding.cause = formatted("{} {}", package.name, finding.fixes.front().text);
  } else if (const auto owner = framework_of_library(problem.need); !owner.empty()) {
    finding.fixes = {package.name == owner ? reinstall(subject)
                                           : advice(formatted("Install the {} that it was built for.", owner))};
  } else {
    const auto library = name_of(problem.need);
    const bool is_ffmpeg = is_among(before(library, "."), "libavutil libavcodec libavformat libavfilter libavdevice");
    finding.fixes = {
        advice(formatted("Load the module that provides {}, in the job too, or add its folder to LD_LIBRARY_PATH.",
                         is_ffmpeg ? "FFmpeg" : library))};
    // conda's packages take every library from the environment.
    if (package.installer == Installer::conda)
      finding.fixes.insert(finding.fixes.begin(),
                           advice(formatted("Find the conda package that has lost {}, and install it again with "
                                            "--force-reinstall. `conda doctor -v` names it.",
                                            library)));
  }
  if (problem.costs_only_gpu && !subject.context.wants_gpu() && problem.installed_by.empty())
    finding.status = Status::warn;
  if (environment != nullptr && !environment->unfollowed_script.empty()) {
    finding.status = Status::not_checked;
    finding.evidence.push_back(
        formatted("{} may add its folder, in a way that only a shell can work out.", environment->unfollowed_script));
    finding.fixes = {advice("Activate the environment, and run gpuready again.")};
  }
}

void explain_unmet(const Subject& subject, const LoadProblem& problem, const LibraryChoice& provider,
                   Finding& finding) {
  const auto& name = subject.package.name;
  const auto* environment = subject.environment();
  finding.cause = provider.path;
  finding.evidence.push_back(
      formatted("It would get {}, from {}{}.", subject.shown(provider.path), origin_text(subject.context, provider),
                problem.provider_has.empty() ? "" : ", which goes up to " + problem.provider_has));
  if (!problem.better_copy.empty())
    finding.evidence.push_back(
        formatted("{} has what is needed, but comes too late.", subject.shown(problem.better_copy)));
  if (is_on_path(provider) && !problem.better_copy.empty()) {
    finding.code = "library-shadowed";
    finding.summary = formatted("another {} hides the one that {} needs", provider.name, name);
    finding.fixes = fixes_without(subject.context, provider);
    finding.cause = provider.reason == LoadReason::ld_preload ? provider.path : provider.entry;
  } else if (problem.need.starts_with("GLIBC_")) {
    finding.code = "glibc-too-old";
    finding.summary = formatted("{} needs glibc {}, and this system has {}", name, after(problem.need, "_"),
                                after(problem.provider_has, "_"));
    finding.fixes = {advice(formatted(
        "Build {} on this system, take it from conda-forge, or run it in a container. glibc cannot be swapped safely.",
        name))};
  } else {
    const bool is_cxx = provider.name.starts_with("libstdc++") || provider.name.starts_with("libgcc_s");
    finding.code = is_cxx ? Code("libstdcxx-too-old") : Code("library-too-old");
    finding.summary = formatted("{} needs a newer {} than it would get", name, provider.name);
    if (!problem.better_copy.empty()) finding.fixes.push_back(preload(problem.better_copy));
    if (is_cxx && environment != nullptr && environment->kind == EnvironmentKind::conda) {
      finding.fixes.push_back(install_command(conda_install(subject, {"libstdcxx-ng>=14"})));
    } else if (const auto* kind = component_kind(provider.name); kind != nullptr && !is_on_path(provider)) {
      append(finding.fixes,
             subject.package.role == Role::framework ? fitting_build(subject) : install_component(subject, kind->id));
    } else {
      finding.fixes.push_back(advice(is_cxx
                                         ? "Load the GCC module that it was built with, or a newer one, in the job too."
                                         : formatted("Provide the {} that it was built against.", provider.name)));
    }
  }
}

void explain_unusable(const Subject& subject, const LoadProblem& problem, Finding& finding) {
  const auto file = subject.shown(problem.requester);
  const auto* environment = subject.environment();
  finding.cause = problem.requester;
  finding.evidence.clear();
  finding.fixes = {reinstall(subject, problem.installed_by)};
  if (problem.provider && is_on_path(*problem.provider))
    finding.fixes = fixes_without(subject.context, *problem.provider);
  if (problem.fault == LoadFault::damaged) {
    finding.code = problem.need.contains("permission denied") ? Code("path-unreadable") : Code("library-damaged");
    finding.summary = formatted("{} {}", file, problem.need);
    if (finding.code == "path-unreadable")
      finding.fixes = {command("chmod a+r " + shell_word(tidy_path(problem.requester)))};
  } else if (problem.fault == LoadFault::wrong_machine) {
    finding.code = "wrong-cpu";
    finding.summary = formatted("{} is built for {}, and its Python is not", file, problem.need);
  } else {
    finding.code = "wrong-python";
    finding.summary = formatted("{} is built for another Python than {}", subject.package.name,
                                environment != nullptr ? environment->python_version.value_or(Version()) : Version());
    finding.evidence = {formatted("It has only {}.", problem.need.empty() ? file : problem.need)};
    if (subject.context.variables()["PYTHONPATH"].contains(parent_of(subject.package.location))) {
      finding.cause = parent_of(subject.package.location);
      finding.fixes = {unshadow(subject.context, {.folder = finding.cause, .source = "PYTHONPATH"})};
    }
  }
}

Finding judge_problem(const Subject& subject, const LoadProblem& problem) {
  Finding finding{.code = "symbol-missing",
                  .status = Status::fail,
                  .subject = subject.package.name,
                  .evidence = {need_text(subject, problem)}};
  if (is_mismatch(subject, problem)) {
    explain_mismatch(subject, finding);
  } else if (problem.fault == LoadFault::missing_library) {
    explain_missing(subject, problem, finding);
  } else if (problem.fault != LoadFault::missing_version && problem.fault != LoadFault::missing_symbol) {
    explain_unusable(subject, problem, finding);
  } else if (problem.provider) {
    explain_unmet(subject, problem, *problem.provider, finding);
  } else {
    finding.summary = formatted("{} needs a symbol that no loaded library has", subject.package.name);
    finding.fixes = {
        advice(formatted("Build or install {} again, against the libraries that are here now.", subject.package.name))};
  }
  if (problem.costs_only_gpu && !subject.notes().fails_loudly) {
    const auto& remark = subject.notes().misleading_message;
    finding.evidence.push_back(formatted("{} would still import, but could not use the GPU{}.", subject.package.name,
                                         remark.empty() || finding.code == "library-missing" ? "" : "; " + remark));
  }
  if (problem.may_be_unused) {
    finding.status = Status::warn;
    finding.evidence.push_back(formatted("A plain import of {} is not known to load it.", subject.package.name));
  }
  if (!problem.only_without.empty()) {
    finding.code = "import-order";
    finding.status = Status::warn;
    finding.summary = formatted("{} fails unless {} is imported before it", subject.package.name, problem.only_without);
    finding.fixes.insert(finding.fixes.begin(),
                         advice(formatted("Import {} before {}.", problem.only_without, subject.package.name)));
  }
  if (!problem.only_after.empty()) {
    finding.code = "import-order";
    finding.status = Status::warn;
    finding.summary = formatted("{} fails if {} is imported before it", subject.package.name, problem.only_after);
    finding.fixes.push_back(advice(formatted("Import {} before {}.", subject.package.name, problem.only_after)));
  }
  return finding;
}

// Its cause is told where that is found.
bool is_explained(const Subject& subject, const LoadProblem& problem) {
  if (problem.fault == LoadFault::missing_library &&
      contains(subject.package.absent_files, name_of(problem.need), name_of))
    return true;
  const auto is_overwritten = [&](const Overlap& overlap) {
    const auto folder = parent_of(overlap.file);
    return is_under(tidy_path(problem.requester), folder) ||
           (problem.provider && is_under(tidy_path(problem.provider->path), folder));
  };
  if (subject.environment() == nullptr) return false;
  const auto& overlaps = subject.environment()->overlaps;
  return std::ranges::any_of(overlaps, is_overwritten) &&
         std::ranges::any_of(overlaps, [](const Overlap& one) { return !one.victim.empty(); });
}

// A failure, even one that is told under another package's name, already says that this one will not load.
void add_passes(const Context& context, Findings& findings) {
  for (const auto* software : context.software()) {
    if (software->packages.empty() || (software->environment && software->environment->kind == EnvironmentKind::wheel))
      continue;
    const auto loads = [](const Package& package) {
      return package.problems.empty() && package.absent_files.empty() && package.unloaded.empty() &&
             package.unfit_build.empty();
    };
    const bool has_all_modules = !software->environment || software->environment->missing_modules.empty();
    if (!has_all_modules || !std::ranges::all_of(software->packages, loads)) continue;
    Finding finding{.code = "libraries-load",
                    .subject = software->target,
                    .summary = "every library and symbol that is needed would be found"};
    for (const auto& package : software->packages) {
      for (const auto& component : package.components) {
        if (component.hides.empty()) continue;
        add_once(finding.evidence, formatted("{} comes from {}, which breaks nothing.", component.file.name,
                                             origin_text(context, component.file)));
      }
    }
    findings.push_back(std::move(finding));
  }
}

}  // namespace

void judge_loading(const Context& context, Findings& findings) {
  for (const auto& subject : subjects_of(context)) {
    Strings missing;
    Findings own;
    for (const auto& problem : subject.package.problems) {
      if (is_explained(subject, problem)) continue;
      auto finding = judge_problem(subject, problem);
      const bool is_same = finding.code == "library-missing" && !own.empty() && own.front().code == finding.code &&
                           own.front().fixes == finding.fixes;
      if (is_same) missing.emplace_back(name_of(problem.need));
      if (!is_same) own.push_back(std::move(finding));
    }
    if (!missing.empty()) own.front().evidence.push_back(formatted("Also missing: {}.", listed(missing, 12)));
    append(findings, own);
  }
  add_passes(context, findings);
}

}  // namespace gpuready
