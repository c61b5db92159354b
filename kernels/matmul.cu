// Each block works out the whole product of collect/matmul.hpp, and says which multiprocessor it ran on.
// It uses compiler builtins only, so that clang needs no CUDA toolkit to build it.
namespace {

constexpr unsigned side = 32;
constexpr unsigned depth = 64;
constexpr unsigned threads = 256;

// Each of A and B has its own array, 16 KiB in FP64: together they fit the 48 KiB that every GPU has.
template <class Real>
__attribute__((device, always_inline)) void multiply(const Real* a, const Real* b, Real* products, unsigned* units) {
  __attribute__((shared)) Real shared_a[side * depth];
  __attribute__((shared)) Real shared_b[depth * side];
  const unsigned thread = __nvvm_read_ptx_sreg_tid_x();
  const unsigned block = __nvvm_read_ptx_sreg_ctaid_x();
#pragma nounroll
  for (unsigned index = thread; index < side * depth; index += threads) {
    shared_a[index] = a[index];
    shared_b[index] = b[index];
  }
  __syncthreads();
#pragma nounroll
  for (unsigned index = thread; index < side * side; index += threads) {
    Real sum = 0;
#pragma unroll 8
    for (unsigned step = 0; step < depth; ++step) {
      sum += shared_a[(index / side * depth) + step] * shared_b[(step * side) + (index % side)];
    }
    products[(block * side * side) + index] = sum;
  }
  if (thread == 0) units[block] = __nvvm_read_ptx_sreg_smid();
}

}  // namespace

extern "C" __attribute__((global)) void matmul_fp32(const float* a, const float* b, float* products, unsigned* units) {
  multiply(a, b, products, units);
}

extern "C" __attribute__((global)) void matmul_fp64(const double* a, const double* b, double* products,
                                                    unsigned* units) {
  multiply(a, b, products, units);
}

#if __CUDA_ARCH__ >= 700
// FP16 inputs and FP32 sums. Each of the first four warps, which sit on different tensor cores, takes a quarter of C.
extern "C" __attribute__((global)) void matmul_tensor(const unsigned short* a, const unsigned short* b, float* products,
                                                      unsigned* units) {
  constexpr unsigned tile = 16;
  constexpr int row_major = 0;
  const unsigned thread = __nvvm_read_ptx_sreg_tid_x();
  const unsigned block = __nvvm_read_ptx_sreg_ctaid_x();
  if (thread >= 128) return;
  const unsigned row = thread / 64 * tile;
  const unsigned column = thread / 32 % 2 * tile;
  float sums[8] = {};
#pragma unroll
  for (unsigned step = 0; step < depth; step += tile) {
    int left[8];
    int right[8];
    __hmma_m16n16k16_ld_a(left, reinterpret_cast<const int*>(a + (row * depth) + step), depth, row_major);
    __hmma_m16n16k16_ld_b(right, reinterpret_cast<const int*>(b + (step * side) + column), side, row_major);
    __hmma_m16n16k16_mma_f32f32(sums, left, right, sums, row_major, 0);
  }
  __hmma_m16n16k16_st_c_f32(products + (block * side * side) + (row * side) + column, sums, side, row_major);
  if (thread == 0) units[block] = __nvvm_read_ptx_sreg_smid();
}
#endif
