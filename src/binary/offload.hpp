// Device code for AMD and Intel GPUs.
#pragma once

#include "binary/elf.hpp"
#include "facts/device_code.hpp"

namespace gpuready {

bool has_offload_sections(const Elf& elf);

// HIP's bundles, plain or compressed, and SYCL's images. Throws Damaged.
DeviceCode read_offload_sections(const ByteReader& file, const Elf& elf);

}  // namespace gpuready
