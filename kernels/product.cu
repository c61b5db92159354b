#include "product.h"

extern "C" __attribute__((global)) void product(const float* a, const float* b, float* c, unsigned n, unsigned tiles) {
  PRODUCT(const float*, float*, (unsigned)__nvvm_read_ptx_sreg_ctaid_x(), (unsigned)__nvvm_read_ptx_sreg_tid_x())
}
