// The kernel that `gpuready bench` falls back on, for CUDA and OpenCL alike: C = A * B, n x n and row-major.
// A group of 256 threads takes a 64 x 64 tile, and each thread 4 x 4 of it. `tiles` is the number along one side.
#define PRODUCT(Input, Output, group, thread)                                          \
  const unsigned top = (group) / tiles * 64 + (thread) / 16 * 4;                       \
  const unsigned left = (group) % tiles * 64 + (thread) % 16;                          \
  Input rows[4];                                                                       \
  Input columns[4];                                                                    \
  float sums[16];                                                                      \
  _Pragma("unroll") for (unsigned i = 0; i < 4; ++i) {                                 \
    rows[i] = a + (unsigned long)(top + i < n ? top + i : 0) * n;                      \
    columns[i] = b + (left + 16 * i < n ? left + 16 * i : 0);                          \
  }                                                                                    \
  _Pragma("unroll") for (unsigned i = 0; i < 16; ++i) sums[i] = 0;                     \
  _Pragma("nounroll") for (unsigned step = 0; step < n; ++step) {                      \
    _Pragma("unroll") for (unsigned i = 0; i < 16; ++i) sums[i] +=                     \
        rows[i / 4][step] * columns[i % 4][(unsigned long)step * n];                   \
  }                                                                                    \
  _Pragma("unroll") for (unsigned i = 0; i < 16; ++i) {                                \
    const unsigned row = top + i / 4;                                                  \
    const unsigned column = left + i % 4 * 16;                                         \
    if (row < n && column < n) ((Output)c)[(unsigned long)row * n + column] = sums[i]; \
  }
