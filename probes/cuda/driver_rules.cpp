// NVIDIA's driver on this machine: whether it starts, and if not, why.
#include "base/lists.hpp"
#include "base/paths.hpp"
#include "judge/blame.hpp"
#include "judge/device_errors.hpp"
#include "probes/cuda/rules.hpp"

namespace gpuready {
namespace {

std::string versions_text(const CudaFacts& cuda) {
  const auto release = cuda.library->release ? " is release " + cuda.library->release->text() : " was loaded";
  return formatted("{}{}; {}.", cuda.library->real_path, release,
                   cuda.kernel_module ? "the kernel module is " + cuda.kernel_module->text()
                                      : "the kernel module's release cannot be seen from here");
}

std::optional<Finding> judge_unloadable(const Context& context, const CudaFacts& cuda) {
  Finding finding{.status = Status::fail, .owner = Owner::node, .subject = "libcuda.so.1"};
  if (cuda.library.is(Absence::failed)) {
    const auto message = cuda.library.why().detail;
    finding.code = "libcuda-broken";
    finding.summary = "libcuda.so.1 cannot be loaded";
    finding.evidence = {"The loader says: " + message};
    finding.fixes = node_fixes(context, "Ask the admins to install the driver's libraries again.");
    blame_for_loading(context, message, finding);
    if (finding.owner == Owner::node && !has_nvidia_hardware(context.seen)) return std::nullopt;
    return finding;
  }
  if (!has_nvidia_hardware(context.seen) || context.job.lacks_gpus()) return std::nullopt;
  if (!cuda.kernel_module && cuda.gpu_files.empty()) return judge_no_cuda_device(context);
  finding.code = "libcuda-missing";
  finding.summary = "this machine has an NVIDIA GPU, but the loader finds no libcuda.so.1";
  finding.evidence = {formatted("A CUDA program would give {}, as if the driver were too old.", cuda_error_text(35))};
  finding.fixes = node_fixes(context, "Ask the admins to install the driver's libraries, or which module adds them.");
  if (context.in_container()) {
    finding.owner = Owner::user;
    finding.fixes = {
        advice("Start the container with the host's driver: apptainer exec --nv, or docker run --gpus all.")};
  }
  return finding;
}

bool is_in_own_folder(const Context& context, const std::string& path) {
  return std::ranges::any_of(std::array{"CONDA_PREFIX", "VIRTUAL_ENV", "HOME"}, [&](const char* name) {
    return context.variables()[name].size() > 1 && is_under(path, context.variables()[name]);
  });
}

// A compat folder or a private copy is the user's to drop. Otherwise the driver was upgraded under a running kernel.
void blame_mismatch(const Context& context, const CudaFacts& cuda, Finding& finding) {
  const auto file = choice_behind(context, cuda.library->path);
  const bool on_path = file.reason != LoadReason::loader_cache;
  finding.evidence.push_back(versions_text(cuda));
  const bool is_private = on_path && (cuda.devices.why().code == 804 || !cuda.hidden_library.empty() ||
                                      is_in_own_folder(context, cuda.library->real_path));
  if (!cuda.library->real_path.contains("compat") && !is_private) return;
  if (on_path && !cuda.hidden_library.empty())
    finding.evidence.push_back(formatted("It hides {}.", cuda.hidden_library));
  if (on_path) finding.evidence.push_back(formatted("It comes from {}.", origin_text(context, file)));
  if (on_path || context.in_container()) finding.owner = Owner::user;
  if (on_path) {
    finding.fixes = fixes_without(context, file);
  } else if (context.in_container()) {
    finding.fixes = {
        advice("Remove the compat folder from the image's /etc/ld.so.conf.d, so that the host's libcuda is loaded.")};
  }
}

std::optional<Finding> judge_failed_start(const Context& context, const CudaFacts& cuda) {
  const auto error = cuda.devices.why();
  const bool has_hardware = has_nvidia_hardware(context.seen);
  if (cuda.devices || error.code == 100 || (error.code == 101 && context.variables().has("CUDA_VISIBLE_DEVICES"))) {
    return judge_no_cuda_device(context);
  }
  if (error.code == 34) {
    const auto file = choice_behind(context, cuda.library->path);
    // Sites install the stub on login nodes so that programs link there.
    if (file.reason == LoadReason::loader_cache && !has_hardware) return std::nullopt;
    return finding_for_stub(context, file, true);
  }
  auto finding = finding_for_cuda_error(context, error, "the CUDA driver");
  finding.status = Status::fail;
  if (error.code == 803 || error.code == 804) blame_mismatch(context, cuda, finding);
  if (error.code == 802 && context.seen.node.host && contains(context.seen.node.host->switch_vendors, "0x10de")) {
    finding.evidence.emplace_back("This node has NVSwitches, which need Fabric Manager.");
  }
  if (error.code == 999 && has_hardware && !cuda.has_uvm_file) {
    finding.code = "uvm-missing";
    finding.summary = "/dev/nvidia-uvm is missing, so CUDA cannot start";
    finding.fixes = node_fixes(context, "Ask the admins to run `nvidia-modprobe -u -c=0` on the host at every boot.");
  }
  return finding;
}

Finding started(const CudaFacts& cuda) {
  const CudaDriver driver{.release = cuda.library->release ? cuda.library->release : cuda.kernel_module.value,
                          .cuda = cuda.driver_cuda.value};
  Finding finding{.code = "driver-starts",
                  .owner = Owner::node,
                  .subject = "libcuda.so.1",
                  .summary = formatted("{} starts and shows {}", driver.text(), counted(cuda.devices->size(), "GPU")),
                  .evidence = {versions_text(cuda)}};
  if (cuda.library->release && cuda.kernel_module && cuda.library->release->major() > cuda.kernel_module->major()) {
    finding.summary += formatted(", by forward compatibility over kernel module {}", *cuda.kernel_module);
  }
  return finding;
}

// Users meet three numbers that are all called the CUDA version.
void explain_versions(const Context& context, const CudaFacts& cuda, Findings& findings) {
  Strings parts;
  if (cuda.driver_cuda)
    parts.push_back(formatted("the driver supports up to {} (what nvidia-smi shows)", *cuda.driver_cuda));
  if (const auto& toolkit = cuda.toolkit; toolkit && toolkit->version) {
    parts.push_back(formatted("nvcc compiles with {}", *toolkit->version));
  }
  for (const auto& subject : subjects_of(context)) {
    const auto& package = subject.package;
    if (package.role == Role::framework && package.cuda)
      add_once(parts, formatted("{} uses {}", package.name, *package.cuda));
  }
  if (parts.size() < 2 || context.question.purpose == Purpose::map) return;
  findings.push_back({.code = "cuda-versions",
                      .subject = "CUDA",
                      .summary = formatted("{}; these need not be equal", join(parts, ", "))});
}

void judge_compat_override(const Context& context, const DriverOverride& found, Findings& findings) {
  if (!context.question.driver || !found.release || found.file.name != "libcuda.so.1") return;
  const auto& driver = *context.question.driver;
  const bool is_older = driver.has_minor() ? *found.release < driver : found.release->major() < driver.major();
  const bool is_refused =
      found.release->major() > driver.major() && contains(context.destination.gpus, true, &GpuKind::consumer);
  if (!is_older && !is_refused) return;
  const int code = is_older ? 803 : 804;
  auto finding =
      finding_for_cuda_error(context, {.reason = Absence::failed, .call = "cuInit", .code = code}, found.file.path);
  finding.owner = Owner::user;
  finding.summary = is_older
                        ? formatted("a libcuda of release {} would hide the newer driver {}", *found.release, driver)
                        : "a forward-compatibility libcuda would be loaded, which GeForce cards refuse";
  finding.evidence = {formatted("{} comes from {}.", found.file.path, origin_text(context, found.file)),
                      formatted("cuInit would return {}.", cuda_error_text(code))};
  finding.fixes = fixes_without(context, found.file);
  finding.harm = Harm::bad_driver_library;
  findings.push_back(std::move(finding));
}

}  // namespace

bool has_nvidia_hardware(const Case& seen) {
  const auto& host = seen.node.host;
  const auto cuda = seen.node.find<CudaFacts>();
  // A card bound to vfio-pci belongs to a virtual machine.
  const auto is_ours = [](const PciAccelerator& card) { return card.vendor == nvidia_id && card.driver != "vfio-pci"; };
  return (host && host->accelerators && std::ranges::any_of(*host->accelerators, is_ours)) ||
         (cuda && !(cuda->kernel_gpus.empty() && cuda->gpu_files.empty()));
}

void judge_cuda_driver(const Context& context, Findings& findings) {
  if (!context.seen.node.find<CudaFacts>()) return;
  const auto cuda = *context.seen.node.find<CudaFacts>();
  std::optional<Finding> finding;
  if (!cuda.library) {
    if (!cuda.library.is(Absence::not_tried)) finding = judge_unloadable(context, cuda);
  } else if (cuda.devices && !cuda.devices->empty()) {
    finding = started(cuda);
    judge_cuda_devices(context, findings);
  } else if (!cuda.devices.is(Absence::not_tried)) {
    finding = judge_failed_start(context, cuda);
  }
  if (finding && finding->code.is_among({"libcuda-broken", "driver-mismatch", "compat-unsupported"}))
    finding->harm = Harm::bad_driver_library;
  if (finding && finding->code == "libcuda-missing") finding->harm = Harm::absent_driver_library;
  add_if_any(findings, std::move(finding));
  explain_versions(context, cuda, findings);
}

void judge_libcuda_overrides(const Context& context, Findings& findings) {
  if (context.question.purpose == Purpose::bench) return;
  const auto opens_plain_name = [](const Subject& subject) {
    return subject.notes().opens_plain_libcuda &&
           (subject.package.role != Role::framework || subject.package.backend == backend::cuda);
  };
  const auto cuda = context.seen.node.find<CudaFacts>();
  for (const auto& found : driver_overrides(context.seen)) {
    const bool is_versioned = found.file.name == "libcuda.so.1";
    // Where the driver itself was tried through the same search, its answer stands.
    if (is_versioned && cuda && cuda->library && cuda->library->path == found.file.path) continue;
    if (found.is_stub) {
      findings.push_back(finding_for_stub(context, found.file,
                                          is_versioned || std::ranges::any_of(subjects_of(context), opens_plain_name)));
      findings.back().harm = Harm::software;
    } else {
      judge_compat_override(context, found, findings);
    }
  }
}

void judge_named_driver(const Context& context, Findings& findings) {
  if (context.destination.source != GpuSource::named) return;
  for (const auto& gpu : context.destination.gpus) {
    const auto* generation = generation_of(gpu.capability);
    const auto& driver = context.question.driver;
    if (generation == nullptr || !driver || supports(*driver, *generation)) continue;
    const bool too_new = generation->last_driver && driver->major() > generation->last_driver;
    findings.push_back(
        {.code = "driver-lacks-gpu",
         .status = Status::fail,
         .subject = gpu.text(),
         .summary = formatted("driver {} does not support {}", *driver, gpu.text()),
         .evidence = {too_new ? formatted("{} ends with driver {}.", generation->name, *generation->last_driver)
                              : formatted("It needs driver {} or later.", generation->first_driver.value_or(0)),
                      formatted("No software could use it: cuInit would return {}.", cuda_error_text(100))},
         .fixes = {advice("Check --gpu and --driver against what `nvidia-smi` prints on the node.")}});
  }
}

std::vector<DriverOverride> driver_overrides(const Case& seen) {
  std::vector<DriverOverride> all;
  const auto path_of = [](const DriverOverride& one) { return one.file.path; };
  for (const auto& launch : seen.launches) {
    for (const auto& found :
         launch.software ? std::span(launch.software->driver_overrides) : std::span<const DriverOverride>{}) {
      if (!contains(all, path_of(found), path_of)) all.push_back(found);
    }
  }
  return all;
}

}  // namespace gpuready
