#include "probes/level_zero/matmul.hpp"

#include "base/embedded.hpp"
#include "collect/trials.hpp"

namespace gpuready::ze {
namespace {

Handle load_kernel(const Driver& driver, Handle context, Handle device, const char* name) {
  const auto spirv = embedded(formatted("kernels/level_zero/{}.spv", name));
  const ModuleDescription module_description{.size = spirv.size(), .spirv = spirv.data()};
  Handle module = nullptr;
  driver(module_create, context, device, &module_description, &module, nullptr);
  const KernelDescription kernel_description{.name = name};
  Handle kernel = nullptr;
  driver(kernel_create, module, &kernel_description, &kernel);
  driver(kernel_group_size, kernel, Launch::threads_per_block, 1, 1);
  return kernel;
}

void launch_on(const Driver& driver, Handle context, Handle device, Count group, const Launch& launch) {
  Handle kernel = load_kernel(driver, context, device, launch.kernel());
  const MemoryDescription memory_description;
  void* memory = nullptr;
  driver(allocate, context, &memory_description, launch.memory.size(), 64, device, &memory);
  const auto at = [&](std::size_t offset) { return static_cast<void*>(static_cast<std::byte*>(memory) + offset); };
  for (Count index = 0; index < launch.offsets.size(); ++index) {
    void* argument = at(launch.offsets.at(index));
    driver(kernel_argument, kernel, index, sizeof argument, static_cast<const void*>(&argument));
  }
  const QueueDescription queue_description{.first = group};
  const ListDescription list_description{.first = group};
  Handle queue = nullptr;
  Handle list = nullptr;
  driver(queue_create, context, device, &queue_description, &queue);
  driver(list_create, context, device, &list_description, &list);
  const GroupCount groups{launch.blocks, 1, 1};
  driver(append_copy, list, memory, launch.memory.data(), launch.memory.size(), nullptr, 0, nullptr);
  driver(append_barrier, list, nullptr, 0, nullptr);
  driver(append_launch, list, kernel, &groups, nullptr, 0, nullptr);
  driver(append_barrier, list, nullptr, 0, nullptr);
  driver(append_copy, list, launch.output().data(), at(launch.offsets[2]), launch.output().size(), nullptr, 0, nullptr);
  driver(list_close, list);
  driver(queue_execute, queue, 1, &list, nullptr);
  driver(queue_synchronize, queue, UINT64_MAX);
}

}  // namespace

void run_matmul(const Driver& driver, const Tile& tile, Trial& trial) {
  const ContextDescription description;
  Handle context = nullptr;
  driver(context_create, tile.driver, &description, &context);
  // Where a driver does not list its groups, the first is the one that computes.
  std::array<QueueGroupProperties, 8> groups;
  Count count = groups.size();
  driver.attempt(queue_groups, tile.device, &count, groups.data());
  const auto computing =
      std::ranges::find_if(groups, [](const auto& one) { return (one.flags & group_computes) != 0; });
  const auto group = static_cast<Count>(computing == groups.end() ? 0 : computing - groups.begin());
  const auto launch = [&](const Launch& one) { launch_on(driver, context, tile.device, group, one); };
  trial.kernel = "SPIR-V";
  run_precision(trial, Precision::fp32, tile.width, launch);
  ModuleProperties abilities;
  driver.attempt(module_properties, tile.device, &abilities);
  if ((abilities.flags & module_has_fp64) != 0) run_precision(trial, Precision::fp64, tile.width, launch);
}

}  // namespace gpuready::ze
