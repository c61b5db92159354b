#include "probes/cuda/grant.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/lists.hpp"
#include "probes/cuda/driver_api.hpp"

namespace gpuready {

bool is_cuda_unconfined(const SharedLibrary& library, const CudaFacts& facts, const Request& request,
                        Reporter& reporter) {
  if (!request.job.is_held_to_grant() || request.job.allows(request.variables[cuda_mask])) return false;
  if (!facts.gpu_files.empty()) return opens_beyond_grant(facts.gpu_files, request.job);
  // Some sandboxes show no device files. Under a cgroup the granted GPUs count from 0, so the last of Slurm's numbers
  // means nothing to the driver. It reads the mask once, which takes another process to ask.
  const auto& allowed = request.job.grant.allowed;
  if (allowed.empty()) return true;
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setenv(cuda_mask, std::to_string(std::ranges::max(allowed)).c_str(), 1);
    const Driver driver(library, reporter);
    int count = 0;
    _exit(!driver.attempt(cuda::init, 0) && !driver.attempt(cuda::device_get_count, &count) && count == 1 ? 0 : 1);
  }
  int status = 0;
  return child < 0 || (waitpid(child, &status, 0) == child && status == 0);
}

Reach cuda_reach(const CudaFacts& facts, const Variables& variables, bool is_unconfined) {
  const auto items = words(variables[cuda_mask], ",");
  const auto card_of = [&](const CudaDevice& device) -> std::optional<int> {
    if (const auto* known = find_by(facts.kernel_gpus, device.address, &KernelGpu::address))
      return static_cast<int>(known - facts.kernel_gpus.data());
    if (device.index >= std::ssize(items)) return device.index;
    return parse_number(trim(items[device.index]));
  };
  // Slurm numbers MIG instances, which have no card of their own.
  const bool has_instances =
      std::ranges::any_of(*facts.devices, [](const CudaDevice& device) { return device.name.contains("MIG"); });
  return {.mask_name = cuda_mask,
          .cards = mapped(*facts.devices, card_of),
          .is_unconfined = is_unconfined && !has_instances};
}

}  // namespace gpuready
