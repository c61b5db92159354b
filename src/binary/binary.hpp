// Any file that can hold device code: executable, shared library, object, archive, cubin or fat binary.
#pragma once

#include "base/files.hpp"
#include "binary/fatbin.hpp"
#include "facts/software.hpp"

namespace gpuready {

// Whether it starts like one of those.
bool is_binary(ByteReader& file);

// Fills kind, machine and code. `files` is for the members of a thin archive. Throws Damaged.
InspectedFile read_binary(Files& files, const std::string& path, ByteReader& file);

// The device code of every vendor in an ELF file. Throws Damaged.
DeviceCode read_device_code(ByteReader& file, const Elf& elf, Coverage coverage = Coverage::all);

}  // namespace gpuready
