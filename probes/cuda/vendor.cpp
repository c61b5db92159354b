#include "base/paths.hpp"
#include "judge/device_errors.hpp"
#include "model/code_fit.hpp"
#include "probes/cuda/probe.hpp"
#include "probes/cuda/rules.hpp"

namespace gpuready {
namespace {

Device device_of(const CudaDevice& device) {
  return {.index = device.index,
          .name = device.name,
          .model = device.name.starts_with("NVIDIA ") ? std::string(after(device.name, " ")) : "",
          .address = device.address,
          .uuid = device.uuid,
          .capability = device.capability,
          .detail = formatted("{}  {}", device.capability, size_text(device.memory_bytes))};
}

VendorView view(const Case& seen) {
  const auto cuda = seen.node.find<CudaFacts>();
  if (!cuda) return {};
  VendorView view{.cards = mapped(cuda->kernel_gpus, [](const KernelGpu& gpu) { return Card{gpu.address}; }),
                  .has_spoken = cuda->library && !cuda->gpu_files.empty(),
                  .may_have_stale_mask = cuda->library.value.has_value()};
  if (cuda->devices) view.devices = mapped(*cuda->devices, device_of);
  // A forward-compatibility libcuda belongs to the job that brought it.
  const auto library = cuda->library ? cuda->library->release : std::nullopt;
  view.driver = cuda->kernel_module ? cuda->kernel_module.value : library;
  if (cuda->devices && (!library || library == view.driver)) view.newest_toolkit = cuda->driver_cuda.value;

  Strings parts;
  if (cuda->kernel_module) parts.push_back("kernel module " + cuda->kernel_module->text());
  if (cuda->driver_cuda) parts.push_back("CUDA up to " + cuda->driver_cuda->text());
  if (cuda->library) parts.push_back(cuda->library->real_path);
  if (!parts.empty()) view.heading = {{"Driver", join(parts, "  ")}};
  if (const auto& toolkit = cuda->toolkit) {
    view.footing = {{"Toolkit", formatted("CUDA {}  {}", toolkit->version.value_or(Version()), toolkit->folder)}};
    view.library_folders = {path_in(toolkit->folder, "lib64")};
  }
  return view;
}

CudaDriver local_driver(const Case& seen) {
  const auto cuda = seen.node.find<CudaFacts>();
  if (!cuda) return {};
  if (!cuda->devices) return cuda->kernel_module ? CudaDriver::of_release(*cuda->kernel_module) : CudaDriver{};
  // With cuda-compat the library is newer than the kernel module, and it is the library that counts.
  CudaDriver driver{.release = cuda->library->release ? cuda->library->release : cuda->kernel_module.value,
                    .cuda = cuda->driver_cuda.value};
  if (seen.node.trials.contains("cuda")) {
    for (const auto& trial : seen.node.trials.at("cuda")) {
      if (trial.error && trial.error->code == 221) driver.jit_error = 221;
    }
  }
  return driver;
}

// A job inherits LD_LIBRARY_PATH, and with it a forward-compatibility libcuda.
CudaDriver named_driver(const Case& seen, const Version& release, const GpuKind& gpu) {
  for (const auto& found : driver_overrides(seen)) {
    if (found.file.name == "libcuda.so.1" && found.release > release && !gpu.consumer)
      return CudaDriver::of_release(*found.release);
  }
  return CudaDriver::of_release(release);
}

void choose_driver(const Case& seen, const Question& question, GpuSource source, GpuKind& gpu) {
  auto release = question.driver && !gpu.has_own_driver ? question.driver : gpu.driver.release;
  const auto measured = question.driver ? std::nullopt : gpu.driver.cuda;
  if (!release && !measured && source != GpuSource::local) release = question.site.driver;
  if (source == GpuSource::local) gpu.driver = local_driver(seen);
  if (release) gpu.driver = named_driver(seen, *release, gpu);
  if (measured && gpu.driver.release == release) gpu.driver.cuda = measured;
  const auto& variables = seen.launch().variables;
  if (variables["CUDA_DISABLE_PTX_JIT"] == "1") gpu.driver.jit_error = 223;
  gpu.driver.ignores_cubins = variables["CUDA_FORCE_PTX_JIT"] == "1";
}

std::vector<GpuKind> generations() {
  const auto common = filtered(cuda_table().generations, [](const Generation& one) { return !one.example.empty(); });
  return mapped(common, [](const Generation& one) {
    return GpuKind{.name = one.name + " " + one.example, .vendor = nvidia_id, .capability = one.capability};
  });
}

void rules(const Context& context, Findings& findings) {
  for (const auto rule : {judge_cuda_driver, judge_libcuda_overrides, judge_health, judge_named_driver})
    rule(context, findings);
}

Finding judge_error(const Context& context, const Missing& error, const std::string& subject, const Trial* trial) {
  auto finding = finding_for_cuda_error(context, error, subject);
  if (trial != nullptr) explain_refusal(context, *trial, finding);
  return finding;
}

bool may_run(const Package& program, const GpuKind& gpu) {
  return program.runs_on(backend::cuda) && std::ranges::any_of(program.files, [&](const CodeFile& file) {
           const auto toolkit = program.cuda ? program.cuda : toolkit_of(file.code);
           return fit_code(file.code, gpu.capability, gpu.driver).fit != Fit::none &&
                  (!toolkit || gpu.driver.runs_cuda(*toolkit) != false);
         });
}

bool explain_interruption(const Context& context, const Interruption& interruption, Finding& finding) {
  // NVML starts beside CUDA, and has nothing to do with MPS.
  const auto is_cudas = [](const Step& step) { return step.party == Party::driver && step.device != Step::beside; };
  if (interruption.ending == Ending::timed_out && std::ranges::any_of(interruption.steps, is_cudas))
    blame_mps(context, finding);
  return true;
}

bool explain_fewer(const Context& context, Finding& finding) {
  if (!context.variables()[cuda_mask].contains("MIG-") && !context.devices.front().name.contains("MIG")) return false;
  finding.evidence = {"A process can use only one MIG instance before driver 570."};
  finding.fixes = {advice("Ask for one instance, for whole GPUs, or start a task for each instance.")};
  return true;
}

}  // namespace

void add_cuda(Plugins& plugins) {
  plugins.vendors.push_back(
      {.id = nvidia_id,
       .name = CudaFacts::name,
       .title = "NVIDIA",
       .noun = "GPU",
       .framework_device = "cuda",
       .backend = backend::cuda,
       .mask = cuda_mask,
       .variables = "CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER CUDA_DISABLE_PTX_JIT CUDA_FORCE_PTX_JIT "
                    "CUDA_MPS_PIPE_DIRECTORY CUDA_MPS_ACTIVE_THREAD_PERCENTAGE",
       // Classes 03 are displays.
       .owns = [](unsigned vendor, unsigned kind) { return vendor == 0x10de && kind >> 8U == 0x03; },
       .probe = [] { return Probe{.name = CudaFacts::name, .collect = collect_cuda, .starts_first = true}; },
       .view = view,
       .rules = rules,
       .judge_error = judge_error,
       .fit = judge_cuda_code,
       .is_usual = true,
       .judges_unbound_cards = true,
       .unit = "SM",
       .brands = "NVIDIA ",
       .hiding = "CUDA_VISIBLE_DEVICES=-1",
       .tool = "nvidia-smi",
       .monitor = "nvidia-smi --query-gpu=timestamp,index,utilization.gpu,memory.used,memory.total --format=csv -l 5",
       .unknown_gpu_advice = "Give its compute capability instead, as in --gpu 8.6. On the node, `nvidia-smi "
                             "--query-gpu=compute_cap --format=csv` prints it.",
       .container_option = "--nv",
       .driver_file = "/dev/nvidiactl",
       .blas_folders = "nvidia/cublas/lib nvidia/cu13/lib torch/lib",
       .architecture_in = cuda_architecture_in,
       .family_in = cuda_family_in,
       .generations = generations,
       .choose_driver = choose_driver,
       .package_rules = judge_cuda_package,
       .may_run = may_run,
       .explain_interruption = explain_interruption,
       .explain_fewer = explain_fewer});
}

}  // namespace gpuready
