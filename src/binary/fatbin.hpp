// NVIDIA's device code, listed from its headers alone: nothing is decompressed or loaded.
#pragma once

#include "binary/elf.hpp"
#include "facts/device_code.hpp"

namespace gpuready {

inline constexpr std::uint32_t fatbin_magic = 0xBA55ED50;

// `sample` reads about 128 parts, spread evenly over the bytes, and weighs them to stand for the rest.
enum class Coverage : std::uint8_t { all, sample };

// These throw Damaged.
DeviceCode read_fatbin_file(const ByteReader& file);
DeviceCode read_cubin_file(ByteReader& file, const Elf& elf);
DeviceCode read_fatbin_sections(const ByteReader& file, const Elf& elf, Coverage coverage);

}  // namespace gpuready
