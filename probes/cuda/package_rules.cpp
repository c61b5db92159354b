// Whether a package would get the CUDA libraries and tools that it needs, whatever the GPU.
#include "advice/fixes.hpp"
#include "facts/components.hpp"
#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "model/code_fit.hpp"
#include "probes/cuda/rules.hpp"

namespace gpuready {
namespace {

std::optional<Finding> judge_variant(const Subject& subject) {
  const auto& wanted = subject.package.absent_variant;
  if (wanted.empty()) return std::nullopt;
  const auto& variable = subject.notes().variant_variable;
  return about(subject, "cuda-variant-missing", Status::fail,
               formatted("{} has no library for this CUDA version", subject.title()),
               {formatted("It would open {}, which it does not ship.", subject.shown(wanted))},
               {subject.context.variables()[variable].empty()
                    ? install_command(
                          pip_install(subject.environment(), {"--upgrade", "--no-deps", subject.package.distribution}))
                    : command("unset " + variable)});
}

std::optional<Finding> judge_mig_name(const Subject& subject) {
  const auto release = Version::parse(subject.package.version);
  const auto& notes = subject.notes();
  if (!notes.reads_mig_from || !subject.context.variables()["CUDA_VISIBLE_DEVICES"].contains("MIG-") || !release ||
      release >= notes.reads_mig_from)
    return std::nullopt;
  return about(subject, "known-fault", Status::fail,
               subject.title() + " reads CUDA_VISIBLE_DEVICES as numbers, and this is a MIG UUID",
               {formatted("The value is valid, but {}.", notes.mig_fault)},
               {advice("Use a whole GPU or a later release. Where a cgroup confines the job to its instance, "
                       "CUDA_VISIBLE_DEVICES=0 also works.")});
}

std::optional<Version> cudnn_floor(const Package& package, const Component& cudnn) {
  if (cudnn.needs || package.installer != Installer::pip) return cudnn.needs;
  return Version::parse(value_for_release(notes_on(package.name).cudnn, package.version));
}

// Frameworks accept the cuDNN that they were compiled against, or a later minor.
std::optional<Finding> judge_cudnn(const Subject& subject) {
  const auto* cudnn = find_by(subject.package.components, "cudnn", &Component::id);
  const auto floor = cudnn != nullptr ? cudnn_floor(subject.package, *cudnn) : std::nullopt;
  if (!floor || (cudnn->version && cudnn->version->major_minor() >= floor->major_minor()) ||
      (!cudnn->version && cudnn->hides.empty()))
    return std::nullopt;
  const auto& name = subject.package.name;
  const Strings evidence{formatted("It would get {}, from {}.", subject.shown(cudnn->file.path),
                                   origin_text(subject.context, cudnn->file)),
                         "Matrix products would work, and convolutions or RNNs would not."};
  const auto found = cudnn->version ? "cuDNN " + cudnn->version->text() : "a cuDNN of unknown version";
  if (!cudnn->hides.empty()) {
    auto finding =
        about(subject, "library-shadowed", cudnn->version ? Status::fail : Status::not_checked,
              formatted("{} hides the cuDNN {} that {} was built against", found, floor->major_minor(), name), evidence,
              fixes_without(subject.context, cudnn->file));
    finding.cause = cudnn->file.entry;
    return finding;
  }
  return about(subject, "library-too-old", Status::fail,
               formatted("{} needs cuDNN {} or later, and would get {}", name, floor->major_minor(), *cudnn->version),
               evidence, install_component(subject, "cudnn", formatted(">={},<{}", *floor, floor->major() + 1)));
}

std::optional<Finding> judge_tools(const Subject& subject) {
  const auto& package = subject.package;
  const auto absent = filtered(
      package.components, [](const Component& component) { return component.file.reason == LoadReason::not_found; });
  // One install brings the libraries and the tools.
  if (absent.empty() || !package.problems.empty()) return std::nullopt;
  const auto names = listed(
      mapped(absent, [](const Component& component) { return std::string(component_kind(component.id)->title); }));
  const bool is_xla = subject.notes().uses_xla;
  const bool is_fatal = subject.notes().needs_tools && subject.context.wants_gpu();
  auto finding = about(subject, "cuda-tool-missing", is_fatal ? Status::fail : Status::warn,
                       formatted("{} would not find {}", package.name, names),
                       {is_xla ? "XLA needs that to compile; Keras uses XLA in its optimisers."
                               : "The first operation that needs it would fail."},
                       install_component(subject, absent.front().id));
  const auto toolkit = subject.context.seen.node.find<CudaFacts>().value_or(CudaFacts{}).toolkit;
  if (is_xla && toolkit)
    finding.fixes.push_back(command("export XLA_FLAGS=" + shell_word("--xla_gpu_cuda_data_dir=" + toolkit->folder)));
  if (const auto flags = subject.context.variables()["XLA_FLAGS"]; is_xla && flags.contains("cuda_data_dir")) {
    finding.evidence.push_back(formatted("It is not under the folder in XLA_FLAGS={}.", shell_word(flags)));
  }
  return finding;
}

std::optional<Finding> judge_companion_major(const Subject& subject) {
  const auto& package = subject.package;
  const auto* base = subject.base();
  if (subject.notes().companion_of.empty() || base == nullptr || !base->cuda || package.files.empty() ||
      !package.problems.empty() || !package.unloaded.empty())
    return std::nullopt;
  const auto cuda = package.cuda ? package.cuda : toolkit_of(package.files.front().code);
  if (!cuda || cuda->major() == base->cuda->major()) return std::nullopt;
  return about(subject, "extension-mismatch", Status::fail,
               formatted("{} is built for CUDA {}, and {} for CUDA {}", subject.title(), cuda->major(), base->name,
                         base->cuda->major()),
               {"It checks this when it is imported, and stops."}, matching_extension(subject));
}

void judge_nvcc(const Subject& subject, Findings& findings) {
  const auto wanted = subject.package.cuda.value_or(Version()).major_minor();
  const Fixes another{
      advice(formatted("Load the module of CUDA {}, in the job too, or set CUDA_HOME to its folder.", wanted))};
  for (const auto& problem : subject.package.compiler_problems) {
    const auto add = [&](const std::string& trouble, std::string evidence, const Fixes& fixes) {
      findings.push_back(about_compiler(subject, problem, "toolkit-unusable", trouble, std::move(evidence), fixes));
    };
    if (problem.fault == CompilerFault::no_toolkit)
      add("would find no nvcc", formatted("It looks for {}/bin/nvcc.", problem.path), another);
    if (problem.fault == CompilerFault::other_toolkit)
      add(formatted("would refuse the nvcc of CUDA {}", problem.found),
          formatted("{} is built for CUDA {}, and the toolkit is {}.", subject.package.name, wanted, problem.path),
          another);
    if (problem.fault == CompilerFault::gcc_too_new)
      add(formatted("would give nvcc gcc {}, which it refuses", problem.found),
          formatted("The toolkit in {} takes up to gcc {}.", problem.path, problem.wanted),
          {advice(formatted("Load the module of GCC {} or older, in the job too.", problem.wanted))});
  }
}

}  // namespace

void judge_cuda_package(const Subject& subject, Findings& findings) {
  for (const auto rule : {judge_companion_major, judge_variant, judge_mig_name, judge_cudnn, judge_tools})
    add_if_any(findings, rule(subject));
  judge_nvcc(subject, findings);
}

}  // namespace gpuready
