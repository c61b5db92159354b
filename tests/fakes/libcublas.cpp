// A libcublas.so.12 over the fake libcuda. FAKE_CUBLAS takes the keys in script.hpp, and spoil=MODE (one wrong value
// in that math mode).
#include <dlfcn.h>

#include <cstdint>
#include <vector>

#include "script.hpp"

namespace {

const fake::Script& script() {
  static const fake::Script script("FAKE_CUBLAS");
  return script;
}

template <class... Arguments>
int cuda(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name))(arguments...);
}

}  // namespace

FAKE_EXPORT int cublasCreate_v2(int** handle) {
  static int math = 0;
  *handle = &math;
  return script().enter("cublasCreate");
}

FAKE_EXPORT int cublasGetVersion_v2(int* /*handle*/, int* version) {
  *version = 120405;
  return 0;
}

FAKE_EXPORT int cublasSetMathMode(int* handle, int math) {
  *handle = math;
  return 0;
}

// By columns, as BLAS is.
FAKE_EXPORT int cublasSgemm_v2(const int* handle, int /*a_form*/, int /*b_form*/, int side, int /*columns*/,
                               int /*depth*/, const float* alpha, std::uint64_t a, int /*a_stride*/, std::uint64_t b,
                               int /*b_stride*/, const float* /*beta*/, std::uint64_t c, int /*c_stride*/) {
  const std::size_t n = side;
  std::vector<float> left(n * n);
  std::vector<float> right(n * n);
  std::vector<float> product(n * n);
  const auto bytes = n * n * sizeof(float);
  if (cuda("cuMemcpyDtoH_v2", left.data(), a, bytes) != 0 || cuda("cuMemcpyDtoH_v2", right.data(), b, bytes) != 0)
    return 13;
  for (std::size_t index = 0; index < n * n * n; ++index)
    product[(index / n / n * n) + (index % n)] += *alpha * left[index % (n * n)] * right[index / n];
  if (script().number("spoil", -1) == *handle) product.back() += 0.5F;
  return cuda("cuMemcpyHtoD_v2", c, product.data(), bytes) != 0 ? 13 : script().enter("cublasSgemm");
}
