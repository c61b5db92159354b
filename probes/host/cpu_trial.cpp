#include <sched.h>

#include <limits>

#include "base/parallel.hpp"
#include "collect/matmul.hpp"
#include "probes/host/limits.hpp"
#include "probes/host/probe.hpp"

namespace gpuready {
namespace {

template <class Real>
class CpuRun {
 public:
  CpuRun(std::uint64_t seed, std::size_t cores)
      : problem_(seed),
        products_(cores * matmul_values, std::numeric_limits<Real>::quiet_NaN()),
        units_(cores, poison) {}

  void multiply(std::size_t copy) {
    for (std::size_t row = 0; row < matmul_side; ++row) {
      std::array<Real, matmul_side> sums{};
      for (std::size_t step = 0; step < matmul_depth; ++step) {
        const Real left = problem_.a[(row * matmul_depth) + step];
        for (std::size_t column = 0; column < matmul_side; ++column) {
          sums[column] += left * problem_.b[(step * matmul_side) + column];
        }
      }
      std::ranges::copy(sums, &products_[(copy * matmul_values) + (row * matmul_side)]);
    }
    units_[copy] = static_cast<std::uint32_t>(sched_getcpu());
  }

  [[nodiscard]] MatmulResult result() const {
    MatmulMarker marker(problem_);
    marker.mark(products_, units_);
    return marker.result();
  }

 private:
  MatmulProblem<Real> problem_;
  std::vector<Real> products_;
  std::vector<std::uint32_t> units_;
};

void move_to(int core) {
  std::array<cpu_set_t, 8> mask{};
  CPU_SET_S(static_cast<std::size_t>(core), sizeof mask, mask.data());
  sched_setaffinity(0, sizeof mask, mask.data());
}

}  // namespace

void collect_cpu_trial(const Request& /*request*/, Reporter& reporter) {
  reporter.step("the matmul on the CPU");
  const auto cores = allowed_cores();
  const auto seed = fresh_seed();
  CpuRun<float> singles(seed, cores.size());
  CpuRun<double> doubles(seed, cores.size());
  in_parallel(cores.size(), [&](std::size_t copy) {
    move_to(cores[copy]);
    singles.multiply(copy);
    doubles.multiply(copy);
  });
  const Trial trial{
      .units = static_cast<int>(cores.size()), .seed = seed, .results = {singles.result(), doubles.result()}};
  reporter.publish({.node = {.trials = {{"cpu", {trial}}}}});
}

}  // namespace gpuready
