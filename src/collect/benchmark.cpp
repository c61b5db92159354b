#include "collect/benchmark.hpp"

#include <cmath>
#include <random>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "collect/matmul.hpp"

namespace gpuready {
namespace {

using Clock = std::chrono::steady_clock;
// Past this, more repeats would only keep a shared machine busy.
constexpr double most_seconds_each = 20;
constexpr double warm_up_seconds = 0.05;

double seconds_of(const std::function<void()>& work) {
  const auto start = Clock::now();
  work();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}

// From -1 to 1 in steps of 1/1024, which TF32 and FP16 hold exactly.
std::vector<float> random_matrix(std::size_t size, std::mt19937_64& random) {
  std::vector<float> values(size * size);
  std::uint64_t bits = 0;
  for (std::size_t index = 0; index < values.size(); ++index) {
    bits = index % 5 == 0 ? random() : bits >> 11U;
    values[index] = static_cast<float>(static_cast<int>(bits & 2047U) - 1024) / 1024;
  }
  return values;
}

std::vector<double> times_vector(const std::vector<float>& matrix, const std::vector<double>& vector) {
  std::vector<double> result(vector.size());
  for (std::size_t row = 0; row < vector.size(); ++row) {
    for (std::size_t column = 0; column < vector.size(); ++column)
      result[row] += matrix[(row * vector.size()) + column] * vector[column];
  }
  return result;
}

struct Problem {
  std::vector<float> a;
  std::vector<float> b;
  std::vector<float> c;
  std::vector<double> signs;
  std::vector<double> expected;

  explicit Problem(std::size_t size) : c(size * size), signs(size) {
    std::mt19937_64 random(fresh_seed());
    a = random_matrix(size, random);
    b = random_matrix(size, random);
    std::ranges::generate(signs, [&] { return random() % 2 == 0 ? 1.0 : -1.0; });
    expected = times_vector(a, times_vector(b, signs));
  }

  // Freivalds's test: C x must be A (B x). It reads every value of C, in a fraction of the product's time.
  [[nodiscard]] bool is_solved(bool truncates) const {
    const auto size = static_cast<double>(signs.size());
    // Rounding errors add up like a random walk. Those of tensor cores, which truncate, all lean one way.
    const double tolerance = 1e-4 + (3e-7 * size * std::sqrt(size)) + (truncates ? 1e-7 * size * size : 0);
    return std::ranges::equal(times_vector(c, signs), expected,
                              [&](double seen, double right) { return std::abs(seen - right) <= tolerance; });
  }
};

Timing time_one(Problem& problem, const Product& product, const DeviceMemory* memory, const Contender& contender,
                int repeats) {
  std::ranges::fill(problem.c, NAN);
  const auto upload = [&] {
    memory->upload(product.a, problem.a);
    memory->upload(product.b, problem.b);
  };
  if (memory != nullptr) {
    upload();
    memory->upload(product.c, problem.c);
  }
  const auto multiply = [&] { contender.multiply(product); };
  for (double warmed = 0; warmed < warm_up_seconds;) warmed += seconds_of(multiply);
  std::vector<double> times;
  for (double spent = 0; std::ssize(times) < repeats && spent < most_seconds_each;)
    spent += times.emplace_back(seconds_of(multiply));
  Timing timing{.size = static_cast<int>(product.size),
                .precision = contender.precision,
                .seconds = median(times),
                .repeats = static_cast<int>(times.size())};
  if (memory != nullptr) {
    times.resize(std::min<std::size_t>(times.size(), 3));
    std::ranges::generate(
        times, [&] { return seconds_of(upload) + seconds_of([&] { memory->download(problem.c, product.c); }); });
    timing.transfer_seconds = median(times);
  }
  timing.is_right = problem.is_solved(contender.precision != "FP32");
  return timing;
}

}  // namespace

void time_products(const std::string& name, Timings timings, const DeviceMemory* memory,
                   const std::vector<Contender>& contenders, const BenchOrder& order, Reporter& reporter) {
  const auto publish = [&] { reporter.publish({.node = {.timings = {{name, timings}}}}); };
  publish();
  if (timings.free_bytes && std::ranges::max(order.sizes) > largest_size(*timings.free_bytes)) return;
  try {
    for (const int size : order.sizes) {
      const auto party = !timings.library.empty() ? Party::user : memory != nullptr ? Party::driver : Party::gpuready;
      reporter.step(formatted("timing n = {} on the {}{}", size, memory == nullptr ? "CPU" : "GPU",
                              party == Party::user ? " with " + timings.source : ""),
                    std::nullopt, party);
      Problem problem(size);
      const auto place = [&](std::vector<float>& matrix) {
        return memory != nullptr ? memory->allocate(std::span(matrix).size_bytes())
                                 : reinterpret_cast<std::uint64_t>(matrix.data());
      };
      const Product product{static_cast<unsigned>(size), place(problem.a), place(problem.b), place(problem.c)};
      for (const auto& contender : contenders) {
        timings.rows.push_back(time_one(problem, product, memory, contender, order.repeats));
        publish();
      }
      if (memory != nullptr) std::ranges::for_each(std::array{product.a, product.b, product.c}, memory->release);
    }
  } catch (const CallFailed& failure) {
    timings.error = failure.why;
    publish();
  }
}

void reporting_failure(Reporter& reporter, const std::function<void()>& work) {
  try {
    work();
  } catch (const CallFailed& failure) {
    reporter.publish({.node = {.timings = {{"device", {.error = failure.why}}}}});
  }
}

DeviceMemory memory_of(const Driver& driver, const ModuleCalls& calls) {
  return {.allocate =
              [=](std::size_t bytes) {
                std::uint64_t address = 0;
                driver(calls.allocate, &address, bytes);
                return address;
              },
          .release = [=](std::uint64_t address) { driver(calls.free_memory, address); },
          .upload =
              [=](std::uint64_t to, std::span<const float> from) {
                driver(calls.copy_to_device, to, from.data(), from.size_bytes());
                driver(calls.synchronize);
              },
          .download = [=](std::span<float> to,
                          std::uint64_t from) { driver(calls.copy_to_host, to.data(), from, to.size_bytes()); }};
}

Contender own_kernel(const Driver& driver, const ModuleCalls& calls, Handle module) {
  Handle function = nullptr;
  driver(calls.get_function, &function, module, "product");
  return {"FP32", [=](Product product) {
            auto tiles = product.tiles();
            std::array<void*, 5> arguments{&product.a, &product.b, &product.c, &product.size, &tiles};
            driver(calls.launch, function, tiles * tiles, 1, 1, KernelLaunch::threads_per_block, 1, 1, 0, nullptr,
                   arguments.data(), nullptr);
            driver(calls.synchronize);
          }};
}

Strings library_candidates(const BenchOrder& order, const Strings& patterns, const Strings& names) {
  Strings candidates;
  for (const auto& folder : order.library_folders) {
    for (const auto& pattern : patterns) append(candidates, Files().glob(folder, pattern));
  }
  append(candidates, names);
  return candidates;
}

}  // namespace gpuready
