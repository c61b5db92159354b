#include "collect/trials.hpp"

#include <bit>
#include <cstring>

#include "base/lists.hpp"
#include "base/parallel.hpp"
#include "collect/matmul.hpp"

namespace gpuready {
namespace {

template <class Item>
std::vector<Item> items_at(std::span<const std::byte> memory, std::size_t offset, std::size_t count) {
  std::vector<Item> items(count);
  std::memcpy(items.data(), &memory[offset], count * sizeof(Item));
  return items;
}

// For whole numbers from 1 to 2048, which FP16 holds exactly.
template <class Real>
std::uint16_t half_of(Real value) {
  constexpr std::uint32_t exponent_difference = (127 - 15) << 10U;
  return static_cast<std::uint16_t>((std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> 13U) -
                                    exponent_difference);
}

template <class Real>
MatmulResult run_with(const Trial& trial, Precision precision, unsigned width,
                      const std::function<void(const KernelLaunch&)>& launch) {
  const auto problem = precision == Precision::tensor ? MatmulProblem<Real>::of_small_integers(trial.seed)
                                                      : MatmulProblem<Real>(trial.seed);
  MatmulMarker marker(problem);
  const auto input_bytes = std::span(problem.a).size_bytes();
  // A scheduler deals blocks out in turn, so two each nearly always reach every multiprocessor. If not, more do.
  for (const unsigned each : {2U, 8U, 32U}) {
    const unsigned blocks = each * std::clamp(width, 1U, 1024U);
    const auto units_offset = (2 * input_bytes) + (blocks * matmul_values * sizeof(Real));
    std::vector<std::uint32_t> words((units_offset / sizeof poison) + blocks, poison);
    const auto memory = std::as_writable_bytes(std::span(words));
    for (const auto& [offset, matrix] : {std::pair(std::size_t{0}, &problem.a), std::pair(input_bytes, &problem.b)}) {
      if (precision == Precision::tensor) {
        std::memcpy(&memory[offset], mapped(*matrix, half_of<Real>).data(), matrix->size() * sizeof(std::uint16_t));
      } else {
        std::memcpy(&memory[offset], matrix->data(), input_bytes);
      }
    }
    launch({.precision = precision,
            .blocks = blocks,
            .memory = memory,
            .offsets = {0, input_bytes, 2 * input_bytes, units_offset}});
    marker.mark(items_at<Real>(memory, 2 * input_bytes, blocks * matmul_values),
                items_at<std::uint32_t>(memory, units_offset, blocks));
    if (marker.result().units_used >= trial.units || marker.result().wrong_values > 0) break;
  }
  auto result = marker.result();
  result.precision = precision;
  return result;
}

}  // namespace

void run_precision(Trial& trial, Precision precision, unsigned width,
                   const std::function<void(const KernelLaunch&)>& launch) {
  trial.results.push_back(
      (precision == Precision::fp64 ? run_with<double> : run_with<float>)(trial, precision, width, launch));
}

void run_module(const Driver& driver, const ModuleCalls& calls, Handle module, unsigned width, Trial& trial,
                bool has_tensor_kernel) {
  const auto launch_one = [&](const KernelLaunch& launch) {
    Handle function = nullptr;
    driver(calls.get_function, &function, module, launch.kernel());
    // If a call fails, releasing the context frees this.
    std::uint64_t start = 0;
    driver(calls.allocate, &start, launch.memory.size());
    driver(calls.copy_to_device, start, launch.memory.data(), launch.memory.size());
    std::array<std::uint64_t, 4> addresses{};
    std::array<void*, 4> arguments{};
    for (std::size_t index = 0; index < addresses.size(); ++index) {
      arguments.at(index) = &(addresses.at(index) = start + launch.offsets.at(index));
    }
    driver(calls.launch, function, launch.blocks, 1, 1, KernelLaunch::threads_per_block, 1, 1, 0, nullptr,
           arguments.data(), nullptr);
    driver(calls.synchronize);
    driver(calls.copy_to_host, launch.output().data(), addresses[2], launch.output().size());
    driver(calls.free_memory, start);
  };
  for (const auto precision : {Precision::fp32, Precision::fp64}) run_precision(trial, precision, width, launch_one);
  if (has_tensor_kernel) run_precision(trial, Precision::tensor, width, launch_one);
}

void run_trials(const std::string& probe, std::vector<Trial> trials, const std::vector<int>& withheld,
                Reporter& reporter, const std::function<void(Trial&, std::size_t)>& run,
                const std::function<void(std::size_t)>& release) {
  std::mutex mutex;
  std::vector<Trial> ended;
  const auto seed = fresh_seed();
  const auto run_one = [&](std::size_t index) {
    auto& trial = trials[index];
    if (contains(withheld, trial.device)) return;
    trial.seed = seed + index;
    try {
      run(trial, index);
    } catch (const CallFailed& failure) {
      trial.error = failure.why;
    }
    {
      const std::scoped_lock lock(mutex);
      ended.insert(std::ranges::upper_bound(ended, trial.seed, {}, &Trial::seed), trial);
      reporter.publish({.node = {.trials = {{probe, ended}}}});
    }
    release(index);
    reporter.end_steps(trial.device);
  };
  reporter.end_steps();
  in_parallel(trials.size(), run_one, trials.size());
}

}  // namespace gpuready
