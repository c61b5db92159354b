#include "probes/level_zero/matmul.hpp"

#include "base/embedded.hpp"
#include "collect/benchmark.hpp"

namespace gpuready::ze {
namespace {

void* pointer(std::uint64_t address) { return std::bit_cast<void*>(address); }

// A context and a queue on one tile. Each operation is complete when it returns.
class Session {
 public:
  Session(const Driver& driver, const Tile& tile) : driver_(driver), device_(tile.device) {
    const ContextDescription description;
    driver(context_create, tile.driver, &description, &context_);
    // Where a driver does not list its groups, the first is the one that computes.
    std::array<QueueGroupProperties, 8> groups;
    Count count = groups.size();
    driver.attempt(queue_groups, device_, &count, groups.data());
    const auto computing =
        std::ranges::find_if(groups, [](const auto& one) { return (one.flags & group_computes) != 0; });
    group_ = static_cast<Count>(computing == groups.end() ? 0 : computing - groups.begin());
    const QueueDescription queue_description{.first = group_};
    driver(queue_create, context_, device_, &queue_description, &queue_);
  }

  Handle load_kernel(const char* name) const {
    const auto spirv = embedded(formatted("kernels/level_zero/{}.spv", name));
    const ModuleDescription module_description{.size = spirv.size(), .spirv = spirv.data()};
    Handle module = nullptr;
    driver_(module_create, context_, device_, &module_description, &module, nullptr);
    const KernelDescription kernel_description{.name = name};
    Handle kernel = nullptr;
    driver_(kernel_create, module, &kernel_description, &kernel);
    driver_(kernel_group_size, kernel, KernelLaunch::threads_per_block, 1, 1);
    return kernel;
  }

  [[nodiscard]] std::uint64_t reserve(std::size_t bytes) const {
    const MemoryDescription description;
    void* memory = nullptr;
    driver_(allocate, context_, &description, bytes, 64, device_, &memory);
    return std::bit_cast<std::uint64_t>(memory);
  }

  void release(std::uint64_t address) const { driver_(free_memory, context_, pointer(address)); }

  void copy(void* to, const void* from, std::size_t bytes) const {
    execute([&](Handle list) { driver_(append_copy, list, to, from, bytes, nullptr, 0, nullptr); });
  }

  template <class... Arguments>
  void launch(Handle kernel, Count blocks, Arguments... arguments) const {
    Count index = 0;
    (driver_(kernel_argument, kernel, index++, sizeof arguments, static_cast<const void*>(&arguments)), ...);
    const GroupCount groups{blocks, 1, 1};
    execute([&](Handle list) { driver_(append_launch, list, kernel, &groups, nullptr, 0, nullptr); });
  }

 private:
  void execute(const std::function<void(Handle)>& append) const {
    const ListDescription description{.first = group_};
    Handle list = nullptr;
    driver_(list_create, context_, device_, &description, &list);
    append(list);
    driver_(list_close, list);
    driver_(queue_execute, queue_, 1, &list, nullptr);
    driver_(queue_synchronize, queue_, UINT64_MAX);
    driver_.attempt(list_destroy, list);
  }

  Driver driver_;
  Handle device_;
  Handle context_ = nullptr;
  Handle queue_ = nullptr;
  Count group_ = 0;
};

}  // namespace

void run_matmul(const Driver& driver, const Tile& tile, Trial& trial) {
  const Session session(driver, tile);
  const auto launch = [&](const KernelLaunch& one) {
    Handle kernel = session.load_kernel(one.kernel());
    const auto start = session.reserve(one.memory.size());
    const auto [a, b, products, units] = one.offsets;
    session.copy(pointer(start), one.memory.data(), one.memory.size());
    session.launch(kernel, one.blocks, start + a, start + b, start + products, start + units);
    session.copy(one.output().data(), pointer(start + products), one.output().size());
  };
  trial.kernel = "SPIR-V";
  run_precision(trial, Precision::fp32, tile.width, launch);
  ModuleProperties abilities;
  driver.attempt(module_properties, tile.device, &abilities);
  if ((abilities.flags & module_has_fp64) != 0) run_precision(trial, Precision::fp64, tile.width, launch);
}

void time_tile(const Driver& driver, const Tile& tile, const BenchOrder& order, Reporter& reporter) {
  const Session session(driver.quiet(), tile);
  Timings timings;
  MemoryProperties properties;
  if (Count count = 1; !driver.attempt(memory_properties, tile.device, &count, &properties))
    timings.free_bytes = properties.total_bytes;
  const DeviceMemory memory{
      .allocate = [&](std::size_t bytes) { return session.reserve(bytes); },
      .release = [&](std::uint64_t address) { session.release(address); },
      .upload = [&](std::uint64_t to,
                    std::span<const float> from) { session.copy(pointer(to), from.data(), from.size_bytes()); },
      .download = [&](std::span<float> to,
                      std::uint64_t from) { session.copy(to.data(), pointer(from), to.size_bytes()); }};
  const auto multiply = [&, kernel = session.load_kernel("product")](const Product& product) {
    session.launch(kernel, product.tiles() * product.tiles(), product.a, product.b, product.c, product.size,
                   product.tiles());
  };
  time_products("device", timings, &memory, {{"FP32", multiply}}, order, reporter);
}

}  // namespace gpuready::ze
