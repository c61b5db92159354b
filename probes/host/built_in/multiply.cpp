// CMakeLists.txt sets UNIT, and renames Eigen's namespace.
#include "probes/host/built_in/multiply.hpp"

#include <Eigen/Core>

void gpuready::UNIT(const float* a, const float* b, float* c, std::ptrdiff_t rows, std::ptrdiff_t size) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::Map<Matrix>(c, rows, size).noalias() =
      Eigen::Map<const Matrix>(a, rows, size) * Eigen::Map<const Matrix>(b, size, size);
}
