// The part of cuBLAS in use. A test compares these declarations with cublas_api.h.
#pragma once

#include "collect/vendor_calls.hpp"

namespace gpuready::cublas {

inline constexpr int default_math = 0;
// Volta and Turing round the inputs to FP16, and later GPUs to TF32.
inline constexpr int fp16_math = 1;
inline constexpr int tf32_math = 3;

inline constexpr Call<Handle*> create{"cublasCreate_v2"};
inline constexpr Call<Handle, int*> version{"cublasGetVersion_v2"};
inline constexpr Call<Handle, int> set_math{"cublasSetMathMode"};
inline constexpr Call<Handle, int, int, int, int, int, const float*, const float*, int, const float*, int, const float*,
                      float*, int>
    sgemm{"cublasSgemm_v2"};

}  // namespace gpuready::cublas
