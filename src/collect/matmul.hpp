// The problem that every device is set, and the marking of its answers.
#pragma once

#include <set>
#include <span>

#include "facts/trial.hpp"

namespace gpuready {

// C (side x side) = A (side x depth) * B (depth x side), row-major. Device kernels have the same two numbers.
inline constexpr std::size_t matmul_side = 32;
inline constexpr std::size_t matmul_depth = 64;
inline constexpr std::size_t matmul_values = matmul_side * matmul_side;

// Output is filled with this before a run. As FP32 or FP64 it is a NaN, and it is no unit's number.
inline constexpr std::uint32_t poison = 0xfffbad11;

// Inputs are integers scaled by powers of two, and as large as they can be while every partial sum is exact. So any
// correct device gives the same bits in any order of summing, and every bit of the result is put to use.
template <class Real>
struct MatmulProblem {
  std::vector<Real> a;
  std::vector<Real> b;
  // Worked out in integers, apart from the arithmetic that is on trial.
  std::vector<Real> expected;

  explicit MatmulProblem(std::uint64_t seed);
  // Inputs from 1 to 127, for units that multiply in FP16, BF16 or TF32.
  static MatmulProblem of_small_integers(std::uint64_t seed);
};

// Adds up the answers of any number of runs.
template <class Real>
class MatmulMarker {
 public:
  explicit MatmulMarker(const MatmulProblem<Real>& problem);

  // `products` holds one whole C for each of `units`, which say who computed it.
  void mark(std::span<const Real> products, std::span<const std::uint32_t> units);
  [[nodiscard]] const MatmulResult& result() const { return result_; }

 private:
  const MatmulProblem<Real>* problem_;
  std::set<std::uint32_t> units_;
  MatmulResult result_;
};

std::uint64_t fresh_seed();

}  // namespace gpuready
