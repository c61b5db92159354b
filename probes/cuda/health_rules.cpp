// What NVML says of each GPU. What is normal at idle is not mentioned.
#include "base/lists.hpp"
#include "judge/blame.hpp"
#include "probes/cuda/rules.hpp"

namespace gpuready {
namespace {

constexpr std::uint64_t idle_reason = 0x01;

bool uses_mps(const Variables& variables) {
  return variables.has("CUDA_MPS_PIPE_DIRECTORY") || variables.has("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE");
}

// Empty where the fabric is up, or there is none.
std::string fabric_trouble(const GpuHealth& health) {
  if (health.fabric_error)
    return formatted("NVML says that joining the fabric ended with error {}.", *health.fabric_error);
  if (health.fabric_state == 1) return "NVML says that the fabric has not been started.";
  return health.fabric_state == 2 ? "NVML says that the fabric has not finished starting." : "";
}

std::vector<CudaDevice> devices_of(const Context& context) {
  return context.seen.node.find<CudaFacts>().value_or(CudaFacts{}).devices.value.value_or(std::vector<CudaDevice>{});
}

const Trial* trial_of(const Context& context, int device) {
  const auto trials = context.seen.node.trials.find("cuda");
  return trials == context.seen.node.trials.end() ? nullptr : find_by(trials->second, device, &Trial::device);
}

class HealthJudge {
 public:
  HealthJudge(const Context& context, const CudaDevice& device, const GpuHealth& health)
      : context_(&context), device_(&device), health_(&health) {}

  Findings judge() {
    judge_memory();
    judge_fabric();
    judge_speed();
    judge_link();
    judge_sharing();
    if (findings_.empty() && (health_->uncorrected_errors || health_->clock_reasons))
      findings_.push_back({.code = "health-normal",
                           .owner = Owner::node,
                           .subject = label(),
                           .summary = "NVML reports no fault",
                           .cause = "normal"});
    return std::move(findings_);
  }

 private:
  [[nodiscard]] std::string label() const { return formatted("GPU {}", device_->index); }

  Finding& add(Code code, Status status, const std::string& what, const std::string& for_the_admins) {
    return findings_.emplace_back(
        Finding{.code = code,
                .status = status,
                .owner = Owner::node,
                .subject = label(),
                .summary = label() + " " + what,
                .evidence = {formatted("It is {} at {} ({}).", device_->name, device_->address.value_or(PciAddress{}),
                                       device_->uuid)},
                .fixes = node_fixes(*context_, for_the_admins)});
  }

  // From worst to mildest.
  void judge_memory() {
    const auto* reset = "Ask the admins to drain the node and reset the GPU.";
    if (health_->error == 15) {
      add("gpu-lost", Status::fail, "has fallen off the bus", "Ask the admins to drain and restart the node.");
    } else if (health_->remap_failed == true) {
      add("memory-failing", Status::fail, "has bad memory rows that could not be remapped",
          "Ask the admins to drain the node; the GPU needs replacing.");
    } else if (health_->error) {
      add("reset-pending", Status::fail, "needs a reset or a restart, its driver says", reset);
    } else if (health_->uncorrected_errors > 0U) {
      add("memory-errors", Status::warn,
          formatted("has had {} since its driver was loaded",
                    counted(*health_->uncorrected_errors, "uncorrected ECC error")),
          reset);
    } else if (health_->remap_pending == true || health_->retirement_pending == true) {
      add("reset-pending", Status::warn, "has bad memory, which a reset would replace", reset);
    } else if (health_->recovery_action > 0U) {
      add("reset-pending", Status::warn, "needs a reset or a restart, its driver says", reset);
    }
  }

  void judge_fabric() {
    const auto trouble = fabric_trouble(*health_);
    if (trouble.empty()) return;
    auto& finding = add("fabric-not-ready", Status::warn, "is not part of its NVLink fabric",
                        "Ask the admins to look at nvidia-fabricmanager and its log.");
    finding.evidence.push_back(trouble + " Work that spans several GPUs may fail.");
    finding.cause = trouble;
  }

  [[nodiscard]] bool is_idle() const { return (health_->clock_reasons.value_or(0) & idle_reason) != 0; }

  void judge_speed() {
    // Only the hardware's thermal and power brakes mean anything at idle.
    const auto reasons = health_->clock_reasons.value_or(0) & (is_idle() ? 0xc0U : 0xffU);
    Strings causes;
    for (const auto& [bits, cause] :
         {std::pair(0x60U, "it is too hot"), std::pair(0x80U, "the power supply is braking it")}) {
      if ((reasons & bits) != 0) causes.emplace_back(cause);
    }
    if (causes.empty() && (reasons & 0x08U) != 0) causes.emplace_back("its hardware has cut the clocks");
    if (!causes.empty())
      add("gpu-throttled", Status::warn, "is slowed down: " + listed(causes),
          "Ask the admins to look at the node's cooling and power.");
  }

  // Many healthy machines wire 8 of a card's 16 lanes, and then they do so for every such card.
  void judge_link() {
    constexpr unsigned too_few_lanes = 4;
    const auto is_wider = [&](const CudaDevice& other) {
      const auto theirs = health_of(*context_, other.index);
      return other.name == device_->name && theirs && theirs->link_width > health_->link_width;
    };
    if (is_idle() || !(health_->link_width > 0U && health_->link_width < health_->widest_link)) return;
    if (health_->link_width <= too_few_lanes || std::ranges::any_of(devices_of(*context_), is_wider)) {
      add("link-narrow", Status::warn,
          formatted("has {} of its {} PCIe lanes, so copies are slower", *health_->link_width, *health_->widest_link),
          "Ask the admins whether the slot is that narrow, or the card needs reseating.");
    }
  }

  void judge_sharing() {
    const auto& variables = context_->variables();
    // Then the other processes are meant to be there.
    if (health_->has_mig == true || context_->job.shares_gpus || uses_mps(variables) || !health_->processes) return;
    // A trial that they have kept out tells of them.
    if (const auto* trial = trial_of(*context_, device_->index); trial != nullptr && trial->error) return;
    const auto others = filtered(*health_->processes, [](const GpuProcess& process) { return !process.is_own; });
    if (others.empty()) return;
    std::uint64_t bytes = 0;
    for (const auto& process : others) bytes += process.memory_bytes.value_or(0);
    // Less than any CUDA context: a monitor, or an MPS server that is waiting.
    if (bytes < (64U << 20U) &&
        std::ranges::all_of(others, [](const GpuProcess& process) { return process.memory_bytes.has_value(); }))
      return;
    auto& finding =
        add("gpu-shared", Status::warn,
            formatted("is in use by someone else{}", bytes > 0 ? ", who holds " + size_text(bytes) : ""),
            context_->job.exists() ? "Ask the admins to look for processes that an earlier job left."
                                   : "Choose a free GPU with CUDA_VISIBLE_DEVICES; nvidia-smi shows which.");
    finding.evidence.push_back(
        "The process ids are " +
        listed(mapped(others, [](const GpuProcess& process) { return std::to_string(process.id); })) + ".");
    if (context_->in_container()) finding.evidence.emplace_back("Seen from a container, they may also be your own.");
  }

  const Context* context_;
  const CudaDevice* device_;
  const GpuHealth* health_;
  Findings findings_;
};

// Where CUDA has failed, NVML often knows why.
void explain_failure(const Context& context, const GpuHealth& health, Findings& findings) {
  for (auto& finding : findings) {
    if (!finding.is_node_fault()) continue;
    if (finding.code == "fabric-not-ready" && !fabric_trouble(health).empty())
      add_once(finding.evidence, fabric_trouble(health));
    if (finding.code == "driver-sees-no-gpu" && health.has_mig == true)
      add_once(finding.evidence, "MIG is on, and this process was given no instance.");
    if (!health.error) continue;
    add_once(finding.evidence, health.error == 16 ? "NVML says that a GPU needs a reset."
                               : health.error == 15
                                   ? "NVML says that a GPU has fallen off the bus."
                                   : "NVML cannot open a GPU either, as when it has fallen off the bus.");
    if (finding.code != "driver-failed") continue;
    finding.code = health.error == 16 ? Code("reset-pending") : Code("gpu-lost");
    finding.summary = "the CUDA driver does not start, since a GPU does not answer";
    finding.fixes = node_fixes(context, "Ask the admins to drain and restart the node.");
  }
}

// Only MPS lets a second process onto a GPU in exclusive mode.
bool is_behind_mps(const Context& context, const CudaDevice& device) {
  const auto health = health_of(context, device.index);
  const auto* trial = trial_of(context, device.index);
  return uses_mps(context.variables()) ||
         (health && health->processes && !health->processes->empty() && trial != nullptr && !trial->error);
}

std::optional<Finding> judge_compute_mode(const Context& context, const std::vector<CudaDevice>& devices) {
  const auto admits_one = [&](const CudaDevice& device) {
    return device.is_exclusive() && !is_behind_mps(context, device);
  };
  const int tasks = context.job.tasks_on_node;
  if (tasks < 2 || std::ranges::none_of(devices, admits_one)) return std::nullopt;
  const int on_node = context.job.gpus_on_node;
  // Each task is bound to a GPU of its own.
  if (devices.size() == 1 && tasks <= on_node) return std::nullopt;
  return Finding{
      .code = "gpu-exclusive",
      .status = Status::warn,
      .subject = "the step",
      .summary = formatted("{} see GPUs that admit one process each", counted(static_cast<std::size_t>(tasks), "task")),
      .evidence = {"A task that touches another's GPU stops with \"busy or unavailable\"."},
      .fixes = {advice(tasks > on_node ? "Start one task for each GPU."
                                       : "Have each task choose its device before any other GPU call, as with "
                                         "torch.cuda.set_device(local_rank).")}};
}

}  // namespace

std::optional<GpuHealth> health_of(const Context& context, int device) {
  const auto facts = context.seen.node.find<HealthFacts>();
  const auto* health = facts && facts->gpus ? find_by(*facts->gpus, device, &GpuHealth::device) : nullptr;
  return health != nullptr ? std::optional(*health) : std::nullopt;
}

void judge_health(const Context& context, Findings& findings) {
  const auto devices = devices_of(context);
  const auto facts = context.seen.node.find<HealthFacts>();
  add_if_any(findings, judge_compute_mode(context, devices));
  if (!facts) return;
  if (facts->gpus.why().code == 18 && !devices.empty()) {
    add_if_any(findings,
               Finding{.code = "driver-mismatch",
                       .status = Status::warn,
                       .owner = Owner::node,
                       .subject = "libnvidia-ml.so.1",
                       .summary = "NVML is of another release than the kernel module, so nvidia-smi and NCCL will fail",
                       .fixes = node_fixes(context,
                                           "Ask the admins to restart the node, which has had its driver upgraded.")});
  }
  for (const auto& health : facts->gpus.value.value_or(std::vector<GpuHealth>{})) {
    const auto* device = find_by(devices, health.device, &CudaDevice::index);
    if (device == nullptr) explain_failure(context, health, findings);
    if (device != nullptr) append(findings, HealthJudge(context, *device, health).judge());
  }
}

}  // namespace gpuready
