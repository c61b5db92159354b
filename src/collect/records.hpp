// The worker protocol: each record is a kind, a 64-bit length, and that many bytes.
#pragma once

#include <cstddef>

namespace gpuready::record {

inline constexpr char step = 'S';
inline constexpr char facts = 'F';
inline constexpr char done = 'D';
inline constexpr std::size_t header_bytes = 1 + sizeof(std::size_t);
inline constexpr std::size_t largest_bytes = std::size_t{1} << 30U;

}  // namespace gpuready::record
