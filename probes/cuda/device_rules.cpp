// Why the CUDA driver shows no GPU, or fewer than the machine has.

#include "base/lists.hpp"
#include "judge/blame.hpp"
#include "judge/device_errors.hpp"
#include "probes/cuda/mask_model.hpp"
#include "probes/cuda/rules.hpp"

namespace gpuready {
namespace {

// One entry for each GPU whose device file this process may open.
std::optional<Strings> reachable_gpus(const CudaFacts& cuda) {
  const auto count = static_cast<std::size_t>(std::ranges::count(cuda.gpu_files, 0, &DeviceFile::error));
  // Device files can outlast their GPUs.
  if ((count >= cuda.kernel_gpus.size() && (count == 0 || !cuda.kernel_gpus.empty())) || cuda.gpu_files.empty()) {
    return cuda.kernel_gpus.empty() ? std::nullopt : std::optional(mapped(cuda.kernel_gpus, &KernelGpu::uuid));
  }
  return Strings(count);
}

Fixes mask_fixes(const Context& context, const std::optional<Strings>& reachable) {
  if (context.job.exists()) {
    return {advice(formatted("Remove the line that sets {}: {} sets it for the job, and may count from 0.", cuda_mask,
                             context.job.scheduler)),
            advice("If no line of yours sets it, send this report to the admins.")};
  }
  // "0 1" and "0;1" were meant as lists.
  Strings numbers;
  append(numbers, words(context.variables()[cuda_mask], " ;:,\"'[]"));
  const auto meant = read_visible_devices(join(numbers, ","), reachable);
  if (meant.remark.empty() && join(numbers, ",") != context.variables()[cuda_mask])
    return {command(formatted("export {}={}", cuda_mask, shell_word(join(numbers, ","))))};
  return {command(formatted("unset {}", cuda_mask))};
}

// Without a list of the GPUs, any but device 0 may be absent. So may a UUID that the list cannot vouch for.
bool may_name_no_gpu(const std::string& item, const std::optional<Strings>& reachable) {
  if (!reachable) return item != "0";
  return !parse_number(item) && !contains(*reachable, item);
}

std::optional<Finding> judge_empty_mask(const Context& context, const CudaFacts& cuda, bool has_hardware) {
  if (!context.variables().has(cuda_mask)) return std::nullopt;
  const auto reachable = reachable_gpus(cuda);
  const auto visible = read_visible_devices(context.variables()[cuda_mask], reachable);
  if (!visible.items.empty() && !may_name_no_gpu(visible.items.front(), reachable) && cuda.devices.why().code != 101)
    return std::nullopt;
  const bool is_certain = has_hardware || cuda.devices.why().code == 101;
  return Finding{
      .code = "no-visible-device",
      .status = is_certain ? Status::fail : Status::warn,
      .subject = cuda_mask,
      .summary = formatted("{} leaves no GPU", assignment(context, cuda_mask)),
      .evidence = {visible.remark.empty() ? "The driver has no such device."
                                          : formatted("As the driver reads it, {}.", visible.remark),
                   "PyTorch would say that CUDA is not available, and many programs would then run on the CPU."},
      .fixes = mask_fixes(context, reachable)};
}

Finding judge_unloaded_module(const Context& context) {
  Strings cards;
  if (const auto& host = context.seen.node.host; host && host->accelerators) {
    for (const auto& card : *host->accelerators) {
      if (card.vendor == nvidia_id)
        cards.push_back(formatted("{} at {} ({})", card.id, card.address,
                                  card.driver.empty() ? "no driver" : "bound to " + card.driver));
    }
  }
  return {.code = "driver-not-loaded",
          .status = Status::fail,
          .owner = Owner::node,
          .subject = "nvidia",
          .summary = "this machine has an NVIDIA GPU, but its kernel module is not loaded",
          .evidence = {formatted("The PCI bus has {}.", listed(cards, 2)), "There is no /proc/driver/nvidia/version."},
          .fixes = node_fixes(
              context, "Ask the admins to install or load NVIDIA's driver; a kernel upgrade often leaves it unbuilt.")};
}

}  // namespace

std::optional<Finding> judge_no_cuda_device(const Context& context) {
  const auto cuda = context.seen.node.find<CudaFacts>().value();
  const bool has_hardware = has_nvidia_hardware(context.seen);
  if (context.job.lacks_gpus()) return std::nullopt;
  if (has_hardware && !cuda.kernel_module && cuda.gpu_files.empty() && cuda.kernel_gpus.empty())
    return judge_unloaded_module(context);
  if (!cuda.gpu_files.empty() && !contains(cuda.gpu_files, 0, &DeviceFile::error))
    return finding_for_closed_device(context, cuda.gpu_files.front());
  // On another vendor's node the variable is not meant for CUDA.
  if (!has_hardware && !context.devices.empty()) return std::nullopt;
  if (auto masked = judge_empty_mask(context, cuda, has_hardware)) return masked;
  if (!has_hardware) return std::nullopt;
  Finding finding{
      .code = "driver-sees-no-gpu",
      .status = Status::fail,
      .owner = Owner::node,
      .subject = "the CUDA driver",
      .summary = "this machine has an NVIDIA GPU, but the driver shows none",
      .evidence = {formatted("cuInit returned {}.", cuda_error_text(100))},
      .fixes = node_fixes(
          context,
          "Ask the admins to look at `nvidia-smi` and `dmesg | grep NVRM`. With MIG on, it needs an instance.")};
  if (context.in_container() && cuda.gpu_files.empty()) {
    finding.owner = Owner::user;
    finding.evidence.emplace_back("This container has no /dev/nvidia0.");
    finding.fixes = {advice("Start the container with the GPUs: apptainer exec --nv, or docker run --gpus all.")};
  }
  return finding;
}

void judge_cuda_devices(const Context& context, Findings& findings) {
  const auto cuda = context.seen.node.find<CudaFacts>().value();
  const auto shown = cuda.devices->size();
  const auto reachable = reachable_gpus(cuda);
  // A process sees one MIG instance, or a few, whatever it is given.
  const bool is_mig = cuda.devices->front().name.contains("MIG") || context.variables()[cuda_mask].contains("MIG-");
  if (!context.variables().has(cuda_mask)) {
    if (is_mig || cuda.gpu_files.empty() || !reachable || reachable->size() <= shown) return;
    findings.push_back(
        {.code = "gpu-missing",
         .status = Status::warn,
         .owner = Owner::node,
         .subject = "the CUDA driver",
         .summary = formatted("the driver shows {} of the {} that this process may open", shown,
                              counted(reachable->size(), "GPU")),
         .fixes = node_fixes(context, "Ask the admins to compare `nvidia-smi -L` with `lspci -d 10de:`.")});
    return;
  }
  const auto visible = read_visible_devices(context.variables()[cuda_mask], reachable);
  Finding finding{
      .code = "visible-devices",
      .subject = cuda_mask,
      .summary = formatted("{} leaves {}, numbered from 0", assignment(context, cuda_mask), counted(shown, "GPU"))};
  if (!visible.remark.empty() || (visible.items.size() > shown && !is_mig)) {
    finding.code = "visible-devices-misread";
    finding.status = Status::warn;
    finding.summary = formatted("{} leaves only {}", assignment(context, cuda_mask), counted(shown, "GPU"));
    finding.evidence = {visible.remark.empty() ? "The first item that is no device here ends the list."
                                               : formatted("As the driver reads it, {}.", visible.remark)};
    finding.fixes = mask_fixes(context, reachable);
  }
  findings.push_back(std::move(finding));
}

}  // namespace gpuready
