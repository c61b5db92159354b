// Eigen's matmul, compiled once for each kind of vector unit. Each has a namespace of its own, so that the linker
// cannot put one's code in another's place.
#pragma once

#include <cstddef>

namespace gpuready {

// `rows` rows of C = A * B, where each row has `size` values.
using MultiplyRows = void(const float* a, const float* b, float* c, std::ptrdiff_t rows, std::ptrdiff_t size);
MultiplyRows multiply_baseline, multiply_avx2, multiply_avx512;

}  // namespace gpuready
