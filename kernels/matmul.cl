// matmul.cu for Intel and AMD GPUs. Their threads cannot tell portably where they run, so each
// group only says that it ran.
#define SIDE 32
#define DEPTH 64
#define THREADS 256

#ifdef __AMDGCN__
// With these builtins no device library is needed.
#define THREAD __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
#else
#define THREAD get_local_id(0)
#define GROUP get_group_id(0)
#endif

#define MATMUL(name, Real)                                                                         \
  kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void name(                           \
      global const Real* a, global const Real* b, global Real* products, global unsigned* units) { \
    const unsigned thread = THREAD;                                                                \
    const unsigned group = GROUP;                                                                  \
    for (unsigned index = thread; index < SIDE * SIDE; index += THREADS) {                         \
      Real sum = 0;                                                                                \
      for (unsigned step = 0; step < DEPTH; ++step) {                                              \
        sum += a[index / SIDE * DEPTH + step] * b[step * SIDE + index % SIDE];                     \
      }                                                                                            \
      products[group * SIDE * SIDE + index] = sum;                                                 \
    }                                                                                              \
    if (thread == 0) units[group] = 0;                                                             \
  }

#ifdef BENCH
#include "product.h"
kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void product(global const float* a, global const float* b,
                                                                         global float* c, unsigned n, unsigned tiles){
    PRODUCT(global const float*, global float*, (unsigned)GROUP, (unsigned)THREAD)}
#endif
#ifdef FP32
MATMUL(matmul_fp32, float)
#endif
#ifdef FP64
    MATMUL(matmul_fp64, double)
#endif
