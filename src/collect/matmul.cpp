#include "collect/matmul.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>

namespace gpuready {
namespace {

template <class Real>
using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;

// One side of the product: `matmul_side` lines (rows of A, or columns of B) of `matmul_depth` integers.
struct Operand {
  std::vector<std::int64_t> integers;
  std::vector<int> exponents;

  Operand(std::mt19937_64& random, int magnitude_bits, int exponent_range, std::uint64_t shared_signs) {
    const std::int64_t limit = std::int64_t{1} << static_cast<unsigned>(magnitude_bits);
    std::uniform_int_distribution<std::int64_t> magnitude(limit / 2, limit - 1);
    std::uniform_int_distribution<int> exponent(-exponent_range, exponent_range);
    for (std::size_t line = 0; line < matmul_side; ++line) {
      // Where both lines have the shared signs, all products agree in sign and the sum fills the mantissa.
      // Every fourth line has its own, so that sums also cancel.
      const auto flip = random() % 2 == 0 ? 0 : ~std::uint64_t{0};
      const auto signs = line % 4 == 3 ? random() : shared_signs ^ flip;
      exponents.push_back(exponent(random));
      for (std::size_t step = 0; step < matmul_depth; ++step) {
        integers.push_back(((signs >> step) & 1U) != 0 ? -magnitude(random) : magnitude(random));
      }
    }
  }

  [[nodiscard]] std::int64_t at(std::size_t line, std::size_t step) const {
    return integers[(line * matmul_depth) + step];
  }
};

}  // namespace

template <class Real>
MatmulProblem<Real>::MatmulProblem(std::uint64_t seed)
    : a(matmul_side * matmul_depth), b(matmul_depth * matmul_side), expected(matmul_values) {
  static_assert(matmul_depth == 64, "one sign per bit of a 64-bit word");
  constexpr int product_bits = std::numeric_limits<Real>::digits - std::countr_zero(matmul_depth);
  constexpr int exponent_range = (std::numeric_limits<Real>::max_exponent - std::numeric_limits<Real>::digits) / 2 - 2;
  std::mt19937_64 random(seed);
  const auto shared_signs = random();
  const Operand rows(random, product_bits / 2, exponent_range, shared_signs);
  const Operand columns(random, product_bits - (product_bits / 2), exponent_range, shared_signs);
  for (std::size_t line = 0; line < matmul_side; ++line) {
    for (std::size_t step = 0; step < matmul_depth; ++step) {
      a[(line * matmul_depth) + step] = std::ldexp(static_cast<Real>(rows.at(line, step)), rows.exponents[line]);
      b[(step * matmul_side) + line] = std::ldexp(static_cast<Real>(columns.at(line, step)), columns.exponents[line]);
    }
    for (std::size_t column = 0; column < matmul_side; ++column) {
      std::int64_t sum = 0;
      for (std::size_t step = 0; step < matmul_depth; ++step) sum += rows.at(line, step) * columns.at(column, step);
      expected[(line * matmul_side) + column] =
          std::ldexp(static_cast<Real>(sum), rows.exponents[line] + columns.exponents[column]);
    }
  }
}

template <class Real>
MatmulProblem<Real> MatmulProblem<Real>::of_small_integers(std::uint64_t seed) {
  MatmulProblem problem(seed);
  std::mt19937_64 random(seed);
  std::uniform_int_distribution<int> number(1, 127);
  for (auto* matrix : {&problem.a, &problem.b})
    std::ranges::generate(*matrix, [&] { return static_cast<Real>(number(random)); });
  for (std::size_t index = 0; index < matmul_values; ++index) {
    Real& sum = problem.expected[index] = 0;
    for (std::size_t step = 0; step < matmul_depth; ++step)
      sum += problem.a[(index / matmul_side * matmul_depth) + step] *
             problem.b[(step * matmul_side) + (index % matmul_side)];
  }
  return problem;
}

template <class Real>
MatmulMarker<Real>::MatmulMarker(const MatmulProblem<Real>& problem)
    : problem_(&problem), result_{.precision = sizeof(Real) == 4 ? Precision::fp32 : Precision::fp64} {}

template <class Real>
void MatmulMarker<Real>::mark(std::span<const Real> products, std::span<const std::uint32_t> units) {
  constexpr auto poisoned = static_cast<Bits<Real>>((std::uint64_t{poison} << 32U) | poison);
  for (std::size_t copy = 0; copy < units.size(); ++copy) {
    const auto unit = units[copy] == poison ? std::nullopt : std::optional(units[copy]);
    if (unit) units_.insert(*unit);
    for (std::size_t index = 0; index < matmul_values; ++index) {
      const auto seen = std::bit_cast<Bits<Real>>(products[(copy * matmul_values) + index]);
      const auto expected = std::bit_cast<Bits<Real>>(problem_->expected[index]);
      if (seen == expected) continue;
      ++result_.wrong_values;
      if (seen == poisoned) ++result_.unwritten_values;
      if (!result_.first_wrong) result_.first_wrong = {.unit = unit, .expected_bits = expected, .seen_bits = seen};
    }
  }
  result_.values += units.size() * matmul_values;
  result_.units_used = static_cast<int>(units_.size());
}

std::uint64_t fresh_seed() { return std::random_device{}(); }

template struct MatmulProblem<float>;
template struct MatmulProblem<double>;
template class MatmulMarker<float>;
template class MatmulMarker<double>;

}  // namespace gpuready
